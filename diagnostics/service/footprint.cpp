#include "diagnostics/service/footprint.hpp"

#include <algorithm>

#include "reductions/backends/cpu/executor.hpp"

namespace onepass::detail {
namespace {

/// The words that a job holds in its executor, beside the host's copy of its records and table.
Word executor_words(const PassPlan& plan, Backend backend) {
  Word longest = 0;
  Word open = 0;
  for (const Pass& pass : plan.passes) {
    longest = std::max(longest, pass.words);
    for (const Accumulator kind : all_accumulators)
      open += with_kind(kind, [&](auto of) { return of.open_words(pass.items[kind], 1); });
  }
  // Each thread has a record, and so has each place in the queue. MPI merges one more into its own.
  if (backend != Backend::cuda) return (cpu_threads() + tuning::queue_depth + 2) * longest;
  return open + 2 * longest +
         (1 + tuning::queue_depth) * (plan.record_words + Word{plan.table.size});
}

}  // namespace

Footprint footprint(const Graph& graph, const PassPlan& plan, const Fields& fields,
                    Backend backend) {
  const Mesh& mesh = graph.mesh();
  double values = 0;
  for (const auto& [index, extent] : plan.extents) {
    if (!mesh.geometry.make_ghosts || fields.all()[index].ghosts_in(extent) == Index3{}) continue;
    double padded = 1;
    for (int axis = 0; axis < 3; ++axis)
      padded *= static_cast<double>(mesh.grid.cells[axis] + extent.high[axis] - extent.low[axis]);
    values += padded;
  }
  // Spectra share the transform of one field and its power, and on several ranks a field in
  // transit.
  if (std::ranges::any_of(plan.passes, &Pass::transformed))
    values += 3 * static_cast<double>(Box{{}, mesh.grid.cells}.size());
  const Word words = plan.record_words + plan.table.size + executor_words(plan, backend);
  return {words * std::int64_t{sizeof(Word)},
          static_cast<std::int64_t>(std::min(values * sizeof(double), 0x1p62))};
}

}  // namespace onepass::detail
