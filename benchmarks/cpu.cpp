// The CPU back end on all cores, beside vectorised OpenMP loops; and the cost of more ranks.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "benchmarks/harness.hpp"
#include "benchmarks/mixes.hpp"
#include "benchmarks/particles.hpp"
#include "reductions/base/simd.hpp"

namespace onepass::bench {
namespace {

constexpr std::int64_t cells = std::int64_t{mix_cells} * mix_cells * mix_cells;
constexpr int calls = 9;

/// Filled by the threads that will read it.
template <class Value>
std::unique_ptr<double[]> filled(std::int64_t size, const Value& value) {
  auto data = std::make_unique_for_overwrite<double[]>(size);
#pragma omp parallel for
  for (std::int64_t i = 0; i < size; ++i) data[i] = value(i);
  return data;
}

/// Several running sums, so that the loop waits for memory and not for its own additions.
ONEPASS_SIMD_CLONES double sum_of_run(const double* values, int count) {
  std::array<double, 32> lanes{};
  for (int i = 0; i < count; i += 32) {
    for (int lane = 0; lane < 32; ++lane) lanes[lane] += values[i + lane];
  }
  double total = 0;
  for (const double lane : lanes) total += lane;
  return total;
}

struct Arrays {
  static constexpr int count = 30;

  /// Each array holds the same period of 1024 values, plus its number.
  explicit Arrays(std::int64_t cells_each)
      : size(cells_each), data(filled(count * size, [&](std::int64_t i) {
          const std::int64_t array = i / size;
          return static_cast<double>(array) + static_cast<double>(i * 37 % 1024) / 1000;
        })) {}

  static void check(const std::vector<double>& sums, double all_cells) {
    std::vector<double> expected(count);
    for (int i = 0; i < count; ++i) expected[i] = all_cells * (i + 0.5115);
    expect_close(sums, expected, 1e-11);
  }

  [[nodiscard]] Contender service(const Grid& grid, const Box& box, MPI_Comm comm) const {
    std::vector<std::string> sums(count);
    for (int i = 0; i < count; ++i) sums[i] = fmt::format("sum(a{})", i);
    const auto all_cells = static_cast<double>(Box{{}, grid.cells}.size());
    const auto define = [&](Service& service) {
      for (int i = 0; i < count; ++i)
        service.add_field(fmt::format("a{}", i), dense_view(Memory::host, &data[i * size], box));
    };
    return service_contender(
        grid, Sums::reproducible, define, sums,
        [=](const auto& values) { check(values, all_cells); }, 8 * count * all_cells, comm);
  }

  std::int64_t size;
  std::unique_ptr<double[]> data;
};

Contender plain_sums(const Arrays& arrays) {
  const auto sums = std::make_shared<std::vector<double>>(Arrays::count);
  return {[=, &arrays] {
            constexpr int run = 8192;
            for (int i = 0; i < Arrays::count; ++i) {
              double total = 0;
#pragma omp parallel for reduction(+ : total)
              for (std::int64_t at = 0; at < cells; at += run)
                total += sum_of_run(&arrays.data[i * cells + at], run);
              (*sums)[i] = total;
            }
          },
          [=] { Arrays::check(*sums, cells); }, 8.0 * Arrays::count * cells};
}

using Mix = Flow30<false>;
constexpr int lanes = 8;
using LaneTotals = std::array<std::array<double, lanes>, Mix::count>;

ONEPASS_SIMD_CLONES void fuse_row(const double* __restrict row, LaneTotals& __restrict totals) {
  for (int first = 0; first < mix_cells; first += lanes) {
#pragma GCC unroll 1
    for (int lane = 0; lane < lanes; ++lane) {
      const Terms<Mix::count> terms = Mix::terms(row + first + lane);
#pragma GCC unroll 30
      for (int i = 0; i < Mix::count; ++i)
        totals[i][lane] = combine<Mix>(i, totals[i][lane], terms.at[i]);
    }
  }
}

struct Flow {
  [[nodiscard]] std::vector<double> by_hand() const {
    std::vector<double> all(Mix::count);
    for (int i = 0; i < Mix::count; ++i) all[i] = identity<Mix>(i);
#pragma omp parallel
    {
      LaneTotals totals;
      for (int i = 0; i < Mix::count; ++i) totals[i].fill(identity<Mix>(i));
#pragma omp for nowait
      for (int row = 0; row < mix_cells * mix_cells; ++row)
        fuse_row(&data[mix_element(0, row % mix_cells, row / mix_cells)], totals);
#pragma omp critical
      for (int i = 0; i < Mix::count; ++i) {
        for (const double total : totals[i]) all[i] = combine<Mix>(i, all[i], total);
      }
    }
    return scaled<Mix>(all);
  }

  std::unique_ptr<double[]> data = filled(Mix::fields * mix_size, [](std::int64_t at) {
    return TaylorGreen{}(at / mix_size, at % mix_side - mix_ghosts,
                         at / mix_side % mix_side - mix_ghosts,
                         at / mix_side / mix_side % mix_side - mix_ghosts);
  });
  std::vector<double> expected = by_hand();
};

/// The 20 quantities of particles.hpp, in one loop.
struct Beam {
  using Totals = std::array<std::array<double, lanes>, particle_quantities>;
  static constexpr int run = 4096;

  static double start(int i) {
    return i < particle_sums ? 0 : i < particle_sums + 3 ? HUGE_VAL : -HUGE_VAL;
  }
  static double merged(int i, double a, double b) {
    return i < particle_sums ? a + b : i < particle_sums + 3 ? std::min(a, b) : std::max(a, b);
  }

  ONEPASS_SIMD_CLONES static void fuse(const double* __restrict first, Totals& __restrict totals) {
    for (const double* end = first + run; first < end; first += lanes) {
#pragma GCC unroll 1
      for (int lane = 0; lane < lanes; ++lane) {
        const auto at = [&](int column) { return first[column * cells + lane]; };
        const double gamma = std::sqrt(1 + at(3) * at(3) + at(4) * at(4) + at(5) * at(5));
#pragma GCC unroll 20
        for (int i = 0; i < particle_quantities; ++i) {
          const double term = i == 0    ? at(6)
                              : i <= 6  ? at(6) * at(i - 1)
                              : i <= 12 ? at(6) * at(i - 7) * at(i - 7)
                              : i == 13 ? at(6) * (gamma - 1)
                                        : at((i - particle_sums) % 3);
          totals[i][lane] = merged(i, totals[i][lane], term);
        }
      }
    }
  }

  [[nodiscard]] std::vector<double> by_hand() const {
    std::vector<double> all(particle_quantities);
    for (int i = 0; i < particle_quantities; ++i) all[i] = start(i);
#pragma omp parallel
    {
      Totals totals;
      for (int i = 0; i < particle_quantities; ++i) totals[i].fill(start(i));
#pragma omp for nowait
      for (std::int64_t at = 0; at < cells; at += run) fuse(&data[at], totals);
#pragma omp critical
      for (int i = 0; i < particle_quantities; ++i) {
        for (const double total : totals[i]) all[i] = merged(i, all[i], total);
      }
    }
    return all;
  }

  std::unique_ptr<double[]> data =
      filled(std::ssize(particle_columns) * cells,
             [](std::int64_t at) { return static_cast<double>(at * 7919 % 1000003) / 1000003; });
  std::vector<double> expected = by_hand();
};

void enter_beam_contests() {
  const auto beam = []() -> Beam& { return data_for<Beam>("cpu particles"); };
  constexpr double bytes = 8.0 * particle_columns.size() * cells;
  enter("cpu/particles", "fused_by_hand", 21, [=] {
    return Contender{[=] { beam().expected = beam().by_hand(); }, [] {}, bytes};
  });
  enter("cpu/particles", "onepass", 21, [=] {
    return service_contender(
        {}, Sums::reproducible,
        [&](Service& service) {
          add_beam(service, tiles_of(Memory::host, beam().data.get(), cells));
        },
        particle_expressions(),
        [=](const auto& values) { expect_close(values, beam().expected, 1e-9); }, bytes);
  });
}

/// A mesh of small blocks, as adaptive codes have, with the 11 integrals of an MHD code's history.
struct SmallBlocks {
  static constexpr std::int64_t side = 8, ghosts = 2, across = 16, fields = 8, integrals = 11;
  static constexpr std::int64_t padded = side + 2 * ghosts, size = padded * padded * padded;
  static constexpr std::int64_t count = across * across * across;
  static constexpr double volume = 1.0 / (count * side * side * side);

  /// A nested loop over each block's cells, as in Athena++'s history output.
  [[nodiscard]] std::vector<double> by_hand() const {
    double sums[integrals] = {};
#pragma omp parallel for reduction(+ : sums)
    for (std::int64_t block = 0; block < count; ++block) {
      for (std::int64_t k = ghosts; k < ghosts + side; ++k) {
        for (std::int64_t j = ghosts; j < ghosts + side; ++j) {
          for (std::int64_t i = ghosts; i < ghosts + side; ++i) {
            const double* cell = &data[block * fields * size + (k * padded + j) * padded + i];
            for (int n = 0; n < 5; ++n) sums[n] += volume * cell[n * size];
            for (int n = 0; n < 3; ++n) {
              const double momentum = cell[(1 + n) * size];
              const double field = cell[(5 + n) * size];
              sums[5 + n] += volume * 0.5 * momentum * momentum / *cell;
              sums[8 + n] += volume * 0.5 * field * field;
            }
          }
        }
      }
    }
    return {sums, sums + integrals};
  }

  void define(Service& service) const {
    for (std::int64_t field = 0; field < fields; ++field) {
      std::vector<View> views;
      for (std::int64_t block = 0; block < count; ++block) {
        const Index3 first{block % across * side, block / across % across * side,
                           block / across / across * side};
        views.push_back(dense_view(Memory::host, &data[(block * fields + field) * size],
                                   {first, {side, side, side}}, {ghosts, ghosts, ghosts}));
      }
      service.add_field(fmt::format("q{}", field), views);
    }
  }

  static std::vector<std::string> diagnostics() {
    std::vector<std::string> all(integrals);
    for (int n = 0; n < 5; ++n) all[n] = fmt::format("integral(q{})", n);
    for (int n = 0; n < 3; ++n) {
      all[5 + n] = fmt::format("integral(0.5*q{}^2/q0)", 1 + n);
      all[8 + n] = fmt::format("integral(0.5*q{}^2)", 5 + n);
    }
    return all;
  }

  std::unique_ptr<double[]> data = filled(count * fields * size, [](std::int64_t at) {
    return 1 + static_cast<double>(at * 37 % 1024) / 1000;
  });
  std::vector<double> expected = by_hand();
};

void enter_small_block_contests() {
  const auto mesh = []() -> SmallBlocks& { return data_for<SmallBlocks>("cpu small blocks"); };
  constexpr double bytes = 8.0 * SmallBlocks::fields / SmallBlocks::volume;
  enter("cpu/small_blocks", "nested_loop", calls, [=] {
    return Contender{[=] { mesh().expected = mesh().by_hand(); }, [] {}, bytes};
  });
  enter("cpu/small_blocks", "onepass", calls, [=] {
    constexpr std::int64_t n = SmallBlocks::side * SmallBlocks::across;
    return service_contender(
        {.cells = {n, n, n}}, Sums::reproducible, [&](Service& service) { mesh().define(service); },
        SmallBlocks::diagnostics(),
        [=](const auto& values) { expect_close(values, mesh().expected, 1e-9); }, bytes);
  });
}

/// One diagnostic of the first array, whose values must add up to `total`.
Contender one_field(const Arrays& arrays, const std::string& diagnostic, double total) {
  return service_contender(
      mix_grid, Sums::reproducible,
      [&](Service& service) {
        service.add_field("a", dense_view(Memory::host, arrays.data.get(), {{}, mix_grid.cells}));
      },
      {diagnostic},
      [=](const auto& values) {
        expect_close({std::accumulate(values.begin(), values.end(), 0.0)}, {total}, 1e-11);
      },
      8.0 * cells);
}

}  // namespace

void enter_cpu_contests() {
  const auto arrays = []() -> Arrays& { return data_for<Arrays>("cpu arrays", cells); };
  enter("cpu/arrays", "openmp_sum", calls, [=] { return plain_sums(arrays()); });
  enter("cpu/arrays", "onepass", calls, [=] {
    return arrays().service(mix_grid, {{}, mix_grid.cells}, MPI_COMM_SELF);
  });
  enter("cpu/one_field", "sum", 21, [=] { return one_field(arrays(), "sum(a)", 0.5115 * cells); });
  enter("cpu/one_field", "histogram", 21, [=] {
    return one_field(arrays(), "histogram(a, bins=256, min=-0.0001, max=1.0301)", cells);
  });

  const auto flow = []() -> Flow& { return data_for<Flow>("cpu flow"); };
  constexpr double bytes = 8.0 * Mix::fields * cells;
  enter("cpu/flow30_pointwise", "fused_by_hand", calls, [=] {
    return Contender{[=] { flow().expected = flow().by_hand(); }, [] {}, bytes};
  });
  enter("cpu/flow30_pointwise", "onepass", calls, [=] {
    return service_contender(
        mix_grid, Sums::reproducible,
        [&](Service& service) { Mix::text().define(service, Memory::host, flow().data.get()); },
        Mix::text().diagnostics,
        [=](const auto& values) { expect_close(values, flow().expected, 1e-9); }, bytes);
  });
  enter_small_block_contests();
  enter_beam_contests();
}

/// Each rank has one small block, so that the all-reduce shows.
void enter_rank_contests() {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (const std::int64_t planes : {1, 64}) {
    enter(fmt::format("growth/ranks/{}_cells_each", 1024 * planes), std::to_string(ranks), 201,
          [=] {
            const Box box{{0, 0, rank * planes}, {256, 4, planes}};
            return data_for<Arrays>(fmt::format("ranks {}", planes), box.size())
                .service({.cells = {256, 4, ranks * planes}}, box, MPI_COMM_WORLD);
          });
  }
}

}  // namespace onepass::bench
