#include "solver/run/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reductions/runtime/compute_node.hpp"
#include "solver/numerics/step_control.hpp"

namespace onepass::solver {
namespace {

/// A store cannot be planned ahead, but a maximum of the same value needs the same memory.
PlanSummary plan_of_stores(const Problem& problem, std::span<const CellValue> values) {
  if (values.empty()) return {};
  Service probe = service_for_stores(MPI_COMM_SELF, problem, problem.options);
  for (const CellValue& value : values) probe.watch("max(" + value.expression.text + ")");
  return probe.plan();
}

}  // namespace

MemoryNeed memory_need(const Problem& problem, int rank) {
  const Traits& traits = problem.model->traits();
  const Block block = problem.block(rank);
  const double array = static_cast<double>(block.size) * sizeof(double);
  const std::int64_t arrays = Solution::arrays_for(
      traits, problem.sources.size() + fields_with_checked_source(problem).size());

  // Each store has results of its own, and all stores share their copies.
  const std::vector<CellValue>& stores = problem.sources;
  auto results = static_cast<double>(problem.plan.memory_per_rank);
  if (rank == 0) results += static_cast<double>(problem.plan.memory_of_writer);
  for (const CellValue& store : stores)
    results += static_cast<double>(plan_of_stores(problem, {&store, 1}).memory_per_rank);
  const double copies = static_cast<double>(problem.plan.memory_over_ranks) +
                        static_cast<double>(plan_of_stores(problem, stores).memory_over_ranks);
  const double share = static_cast<double>(block.box.size()) /
                       static_cast<double>(Box{{}, problem.settings.mesh.grid.cells}.size());

  const auto on_gpu = static_cast<double>(problem.plan.memory_on_gpu);

  double spare_fields = 0;
  const std::optional<CheckpointSettings>& checkpoint = problem.settings.checkpoint;
  const bool saves_often = checkpoint && checkpoint->every;
  if (saves_often) spare_fields += static_cast<double>(traits.fields.size());
  for (const PlanSummary::SnapshotSet& set : problem.plan.snapshots)
    spare_fields += static_cast<double>(set.fields.size()) * (set.type == Type::float32 ? 0.5 : 1);
  // A field on its way to a file is in a rank's share, and in the messages sent and received.
  const auto writers = static_cast<int>(problem.plan.snapshots.size()) + (checkpoint ? 1 : 0);

  return {.solution = static_cast<double>(arrays) * array,
          .copies = std::ceil(share * copies),
          .results = results,
          .spared_by_gpu =
              on_gpu > 0 ? on_gpu - share * static_cast<double>(problem.plan.memory_over_ranks) : 0,
          .staging = std::max(traits.components + 1, writers * (share < 1 ? 3 : 1)) * array,
          .spares = spare_fields * static_cast<double>(block.box.size()) * sizeof(double) +
                    (saves_often ? static_cast<double>(problem.plan.saved_per_rank) : 0)};
}

void check_memory(MPI_Comm comm, const Problem& problem, const Machine& machine) {
  const MemoryNeed need = memory_need(problem, rank_in(comm));
  const detail::ComputeNode node(comm);
  const double on_host = machine.memory() == Memory::host
                             ? need.total()
                             : need.results - need.spared_by_gpu + need.staging;
  try {
    node.check_memory(on_host);
  } catch (const InputError& error) {
    // Rank 0 has the largest block, and all ranks give its figures.
    const MemoryNeed first = memory_need(problem, 0);
    const double reductions = first.copies + first.results;
    const Entry cells = problem.input.root()["grid"]["cells"];
    if (2 * reductions < first.total()) cells.fail(error.what());
    cells.fail(fmt::format("{}; most of that, {:.4g} GiB a rank, is for the diagnostics",
                           error.what(), reductions / 0x1p30));
  }
}

}  // namespace onepass::solver
