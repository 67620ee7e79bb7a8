#include "solver/run/memory.hpp"

#include <fmt/core.h>

#include <cmath>

#include "solver/numerics/step_control.hpp"
#include "solver/run/node.hpp"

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
  std::vector<CellValue> stores = problem.sources;
  for (const SnapshotSettings& set : problem.snapshots)
    stores.insert(stores.end(), set.fields.begin(), set.fields.end());
  auto results = static_cast<double>(problem.plan.memory_per_rank);
  for (const CellValue& store : stores)
    results += static_cast<double>(plan_of_stores(problem, {&store, 1}).memory_per_rank);
  const double copies = static_cast<double>(problem.plan.memory_over_ranks) +
                        static_cast<double>(plan_of_stores(problem, stores).memory_over_ranks);
  const double share = static_cast<double>(block.box.size()) /
                       static_cast<double>(Box{{}, problem.settings.mesh.grid.cells}.size());

  return {.solution = static_cast<double>(arrays) * array,
          .copies = std::ceil(share * copies),
          .results = results,
          .staging = (traits.components + 1) * array};
}

void check_memory(MPI_Comm comm, const Problem& problem, const Machine& machine) {
  const MemoryNeed need = memory_need(problem, rank_in(comm));
  try {
    Node(comm).check_memory(machine.memory() == Memory::host ? need.total()
                                                             : need.results + need.staging);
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
