#include "diagnostics/service/memory_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnostics/service/summary.hpp"
#include "onepass/collective.hpp"
#include "reductions/base/boxes.hpp"
#include "reductions/runtime/compute_node.hpp"

namespace onepass::detail {
namespace {

void check_gpu_has(double bytes) {
  const auto free = static_cast<double>(gpu_device().free_bytes());
  if (bytes <= free) return;
  throw InputError(fmt::format("it needs {:.4g} GiB of memory on a GPU that has {:.4g} GiB free",
                               bytes / 0x1p30, free / 0x1p30));
}

}  // namespace

void check_memory(const Communicator& comm, const Graph& graph, const DiagnosticSet& set,
                  const Fields& fields, Backend wanted) {
  // A summary takes the blocks to fill the grid, and all averaged fields to be in use.
  const bool knows_cells = !graph.grid().partial && !set.is_only_for_stores;
  const double cells = knows_cells ? volume_of({{}, graph.grid().cells}) : 0;
  const double in_fields = static_cast<double>(set.updates.size()) * cells;
  const double in_maps = static_cast<double>(set.whole.table.map_values) * sum_words;
  if ((in_fields + in_maps) * sizeof(double) < tuning::bytes_worth_a_check) return;
  try {
    std::int64_t on_host = 0;
    together(comm.get(), [&] {
      const PlanSummary need = summarise(comm, graph, set, fields, wanted);
      const std::int64_t all =
          need.memory_per_rank + (knows_cells ? need.memory_over_ranks / comm.size() : 0);
      const std::int64_t on_gpu = std::min(need.memory_on_gpu, all);
      on_host = all - on_gpu + (comm.rank() == 0 ? need.memory_of_writer : 0);
      // At a reload, a GPU has already given up the memory of the averaged fields that go on.
      if (on_gpu > 0) check_gpu_has(static_cast<double>(on_gpu - fields.kept().bytes()));
    });
    ComputeNode(comm.get()).check_memory(static_cast<double>(on_host));
  } catch (const InputError& error) {
    throw InputError(fmt::format("the service cannot hold its {}: {}",
                                 in_maps > in_fields ? "maps" : "averaged fields", error.what()));
  }
}

}  // namespace onepass::detail
