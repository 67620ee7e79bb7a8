#include "reductions/passes/inverse_transform.hpp"

#include "onepass/error.hpp"

#ifdef ONEPASS_HAS_FFTW

#include <algorithm>
#include <map>
#include <vector>

#include "reductions/base/fftw.hpp"
#include "reductions/base/parallel.hpp"

namespace onepass::detail {
namespace {

/// Plans are small, and are kept for the life of the process.
fftw_plan inverse_plan(int length) {
  const std::lock_guard lock(fftw().planner);
  static auto* const plans = new std::map<int, fftw_plan>;
  fftw_plan& plan = (*plans)[length];
  if (plan == nullptr) {
    std::vector<double> unread(length);
    plan = fftw().plan_halves(length, unread.data(), unread.data(), FFTW_HC2R, fftw_flags);
  }
  if (plan == nullptr) throw Error("FFTW has no plan for this grid");
  return plan;
}

}  // namespace

void prepare_inverse_transform(const Graph& graph, NodeId id) {
  inverse_plan(graph[graph[id].key].slots);
}

void inverse_transform(const Graph& graph, NodeId id, const double* real, const double* imaginary,
                       double* out) {
  const Entries distances = graph.entries(graph[id].key);
  const Word length = distances.count;
  const Word lines = graph.width(id) / distances.all;
  const Word pitch = graph.width(graph[id].operands[0]) / lines;
  fftw_plan plan = inverse_plan(static_cast<int>(length));
  in_parallel(lines, tuning::steps_worth_threads / length + 2, [&](Word first, Word end) {
    for (Word line = first; line < end; ++line) {
      // FFTW wants the real parts in rising order, and then the imaginary ones in falling order.
      double* values = out + line * distances.all;
      std::copy_n(real + line * pitch, length / 2 + 1, values);
      for (Word k = 1; k < length - k; ++k)
        values[length - k] = imaginary == nullptr ? 0 : imaginary[line * pitch + k];
      fftw().run_halves(plan, values, values);
      std::transform(values, values + length, values, [](double x) { return canonical(x); });
      values[length] = not_a_number();
    }
  });
}

}  // namespace onepass::detail

#else

namespace onepass::detail {

void prepare_inverse_transform(const Graph& /*graph*/, NodeId /*id*/) {
  throw Error("a correlation needs FFTW, and this build of onepass was made without it");
}

void inverse_transform(const Graph& graph, NodeId id, const double* /*real*/,
                       const double* /*imaginary*/, double* /*out*/) {
  prepare_inverse_transform(graph, id);
}

}  // namespace onepass::detail

#endif
