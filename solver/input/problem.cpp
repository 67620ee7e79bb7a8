#include "solver/input/problem.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reductions/base/notice.hpp"

namespace onepass::solver {
namespace {

/// The checkpoint that --resume would read, or an empty name.
std::string resumed_file(const Settings& settings, const Command& command) {
  return command.resume && settings.checkpoint ? settings.checkpoint->file : "";
}

}  // namespace

Problem::Problem(MPI_Comm comm, const Command& command)
    : input(comm, command.input, command.settings),
      settings(read_settings(input, rank_count(comm, command))),
      options(settle(comm, input.options(), command)),
      model(
          make_model(input.root(), settings.mesh,
                     initial_names(comm, input.root()["initial"], resumed_file(settings, command)),
                     options.backend)),
      service(comm, settings.mesh.grid, options),
      decomposition(settings.mesh.grid.cells, settings.ranks) {
  const Entry root = input.root();
  model_name = root["model"]["name"].text();
  service.set_geometry(settings.mesh.geometry);
  const Traits& traits = model->traits();
  for (const std::string& field : traits.fields)
    blaming(root["initial"].is_mapping() ? root["initial"][field] : root["initial"],
            [&] { service.add_field(field); });
  add_formulas(service, traits, model_name);
  if (command.list) return;
  if (const auto* expression = std::get_if<std::string>(&traits.rate);
      expression != nullptr && !settings.time.dt) {
    rate = service.watch("max(" + *expression + ")");
  }
  input.configure(service);
  check_volume(service, root);
  initial = std::make_unique<InitialState>(comm, input, settings.mesh, *model);
  plan = service.plan();
  if (command.resume && !settings.checkpoint)
    root["checkpoint"].fail("--resume needs one in the input");
  for (const Entry& entry : root["sources"].members()) {
    const auto field = std::ranges::find(traits.fields, entry.key());
    if (field == traits.fields.end())
      entry.fail(fmt::format("a source needs a stored field, and those are {}",
                             detail::quote_some(traits.fields)));
    forced.push_back(field - traits.fields.begin());
    sources.push_back(read_cell_value(*this, entry.key(), entry));
  }
  Names files = initial->files();
  files.insert(files.end(), plan.outputs.begin(), plan.outputs.end());
  files.push_back(command.input);
  if (settings.checkpoint) files.push_back(settings.checkpoint->file);
  snapshots = read_snapshots(comm, *this, std::move(files));
}

bool Problem::reads_halos(const Index3& ghosts) const {
  return ghosts != Index3{} && !settings.mesh.geometry.make_ghosts;
}

View Problem::sampled(View field) const {
  // Beyond a wall, a halo holds the cells at the opposite one.
  if (settings.mesh.geometry.make_ghosts) field.ghosts = {};
  return field;
}

Block Problem::block(int rank) const {
  const std::int64_t reach = model->traits().reach;
  Index3 halo{reach, reach, reach};
  const auto widen = [&](const Index3& ghosts) {
    for (int axis = 0; axis < 3 && reads_halos(ghosts); ++axis)
      halo[axis] = std::max(halo[axis], ghosts[axis]);
  };
  widen(plan.ghosts);
  for (const CellValue& source : sources) widen(source.ghosts);
  for (const SnapshotSettings& set : snapshots) {
    for (const CellValue& field : set.fields) widen(field.ghosts);
  }
  return {settings.mesh.grid, decomposition.box(rank), halo};
}

}  // namespace onepass::solver
