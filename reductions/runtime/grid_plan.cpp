#include "reductions/runtime/grid_plan.hpp"

#include <set>

#include "onepass/collective.hpp"
#include "reductions/base/trace.hpp"
#include "reductions/runtime/ghosts.hpp"
#include "reductions/runtime/shared_maps.hpp"
#include "reductions/runtime/spectra.hpp"

namespace onepass::detail {
namespace {

/// Returns the cells with a temporary buffer for each cached value.
Domain& with_caches(Plan& plan, const Setting& setting, Domain& cells, const PassPlan& passes) {
  if (passes.cached_fields.empty()) return cells;
  Domain& wider = plan.add(cells);
  for (const int field : passes.cached_fields) {
    Buffer& buffer =
        plan.add({"cached value " + std::to_string(field - passes.cached_fields[0] + 1),
                  Lifetime::temporary, setting.backend, memory_of(setting.backend)});
    std::vector<Placement> placements;
    for (std::size_t block = 0; block < setting.blocks.boxes.size(); ++block) {
      placements.push_back(
          append_box(buffer, setting.blocks.boxes[block], Type::float64,
                     axes_by_stride(setting.blocks, block, passes.extents.begin()->first)));
    }
    wider.place(field, buffer, std::move(placements));
  }
  return wider;
}

/// Returns the cells with ghost cells for the kept fields that a pass reads and does not update.
Domain& with_kept_ghosts(Plan& plan, const Setting& setting, Domain& cells,
                         const CompiledPasses& compiled, const Pass& pass) {
  std::set<int> read;
  for (const Group& group : pass.groups) {
    const std::vector<int>& fields = group.region.set == no_set ? group.fields : group.interpolated;
    read.insert(fields.begin(), fields.end());
  }
  for (const Group& group : pass.groups) {
    for (const Store& store : group.stores) read.erase(store.field);
  }
  std::vector<GhostField> fields;
  for (const int field : read) {
    if (compiled.graph.is_kept(field))
      fields.push_back(
          {field, Type::float64, compiled.passes.extents.at(field), {}, {true, true, true}});
  }
  return copy_with_ghost_cells(plan, setting, cells, std::move(fields));
}

}  // namespace

void add_grid_passes(Plan& plan, CompiledPasses& compiled, const Setting& setting, Domain& given,
                     CollectiveRunner& runner) {
  Domain& cells = with_caches(plan, setting, given, compiled.passes);
  const std::vector<Pass>& passes = compiled.passes.passes;
  SpectrumSteps spectra(plan, setting, compiled.graph);
  const auto lead_up_to = [&](std::size_t number) -> Domain& {
    spectra.add_transforms();
    if (number == passes.size()) return cells;
    const Pass& pass = passes[number];
    if (pass.over_modes()) return spectra.modes(pass);
    Domain& own = with_kept_ghosts(plan, setting, cells, compiled, pass);
    return pass.arguments.empty() ? own : spectra.with_arguments(own, pass);
  };
  compiled.add_to(plan, lead_up_to, [&](std::size_t pass, const PatchBuffer* patches) {
    plan.add(runner.all_reduce(&compiled, pass));
    add_sharing_steps(plan, compiled, pass, patches, setting.comm);
    // A GPU's failure may show only in those steps, and must reach all ranks before any result.
    if (patches != nullptr && pass + 1 == passes.size()) plan.add(runner.all_reduce());
  });
}

void share_kernels(CompiledPasses& compiled, const Communicator& comm) {
  if (compiled.backend() != Backend::cuda) return;
  const Trace trace("onepass: compile");
  Executor& executor = compiled.executor();
  const Communicator alike(comm.get(), executor.architecture());
  for (std::size_t pass = 0; pass < compiled.passes.passes.size(); ++pass) {
    std::string binary;
    together(comm.get(), [&] {
      if (alike.rank() == 0) binary = executor.compile(pass);
    });
    broadcast(alike.get(), binary);
    together(comm.get(), [&] { executor.load(pass, binary); });
  }
}

}  // namespace onepass::detail
