#pragma once
// The Runge-Kutta update that all models share. A model's kernel computes a cell's rates of change,
// and the code here turns them into the stage's new values.

#include <algorithm>

#include "solver/numerics/sweep.hpp"

namespace onepass::solver {
namespace {  // One copy for each back end.

template <int N>
struct Vector {
  double at[N];
};

/// The base class of a kernel that advances a system of N coupled fields.
template <int N>
struct System {
  static constexpr int components = N;

  Stage stage;
  std::int64_t size;  ///< The elements in one array.

  [[nodiscard]] ONEPASS_KERNEL double stored(int array, std::int64_t cell) const {
    return stage.current[array * size + cell];
  }

  /// A cell's new values, given their rates of change.
  [[nodiscard]] ONEPASS_KERNEL Vector<N> advanced(std::int64_t cell, Vector<N> rate) const {
    ONEPASS_UNROLL
    for (int i = 0; i < N; ++i) {
      const double base = stage.base[i * size + cell];
      rate.at[i] = base + stage.weight * ((stored(i, cell) - base) + stage.dt * rate.at[i]);
    }
    return rate;
  }

  /// The change in a new value that an additional rate causes.
  [[nodiscard]] ONEPASS_KERNEL double increment(double rate) const {
    return stage.weight * (stage.dt * rate);
  }

  /// Adds `rate` to the new values that an earlier sweep of this stage stored.
  [[nodiscard]] ONEPASS_KERNEL Vector<N> corrected(std::int64_t cell, Vector<N> rate) const {
    ONEPASS_UNROLL
    for (int i = 0; i < N; ++i) rate.at[i] = stage.next[i * size + cell] + increment(rate.at[i]);
    return rate;
  }

  [[nodiscard]] ONEPASS_KERNEL bool store(std::int64_t cell, const Vector<N>& values) const {
    bool finite = true;
    ONEPASS_UNROLL
    for (int i = 0; i < N; ++i) {
      stage.next[i * size + cell] = values.at[i];
      finite &= is_finite(values.at[i]);
    }
    return finite;
  }
};

/// Adds the stage's sources to what a kernel computes.
template <class Kernel>
struct Forced : Kernel {
  explicit Forced(const Kernel& kernel) : Kernel(kernel) {
    std::copy_n(kernel.stage.sources, Kernel::components, sources);
  }

  const double* sources[Kernel::components] = {};

  [[nodiscard]] ONEPASS_KERNEL Vector<Kernel::components> compute(std::int64_t cell,
                                                                  const Position& position) const {
    Vector<Kernel::components> values = Kernel::compute(cell, position);
    // All loads come first, so that they are in flight together.
    Vector<Kernel::components> rate{};
    ONEPASS_UNROLL
    for (int i = 0; i < Kernel::components; ++i) {
      if (sources[i] != nullptr) rate.at[i] = sources[i][cell];
    }
    ONEPASS_UNROLL
    for (int i = 0; i < Kernel::components; ++i) values.at[i] += this->increment(rate.at[i]);
    return values;
  }
};

/// Reads back the new values, so that Forced can add the sources in a sweep of its own.
template <int N>
struct Unchanged : System<N> {
  static constexpr int cells_per_thread = 1;
  static constexpr bool simd_clones = false;

  [[nodiscard]] ONEPASS_KERNEL Vector<N> compute(std::int64_t cell,
                                                 const Position& /*position*/) const {
    Vector<N> values{};
    ONEPASS_UNROLL
    for (int i = 0; i < N; ++i) values.at[i] = this->stage.next[i * this->size + cell];
    return values;
  }
};

/// Sweeps a model's main kernel, the one that calls advanced(), and adds any sources. A GPU does
/// both in one sweep, which saves a pass over memory. A CPU takes two sweeps, which give the same
/// bits and still vectorise.
template <class Kernel>
void update(Machine& machine, const Block& block, const Box& box, const Kernel& kernel) {
  if (kernel.stage.sources == nullptr) {
    sweep(machine, block, box, kernel);
  } else if constexpr (this_backend == Backend::cuda) {
    sweep(machine, block, box, Forced<Kernel>(kernel));
  } else {
    using Again = Unchanged<Kernel::components>;
    sweep(machine, block, box, kernel);
    sweep(machine, block, box, Forced<Again>(Again{{kernel.stage, kernel.size}}));
  }
}

}  // namespace
}  // namespace onepass::solver
