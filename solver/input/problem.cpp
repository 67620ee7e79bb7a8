#include "solver/input/problem.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reductions/base/notice.hpp"
#include "reductions/base/text.hpp"

namespace onepass::solver {
namespace {

double positive(const Entry& entry) {
  const double value = entry.number();
  if (value <= 0) entry.fail(fmt::format("it must be above 0, not {}", value));
  return value;
}

TimeSettings read_time(const Entry& entry) {
  entry.allow_only({"steps", "end", "dt", "cfl", "wall_limit"});
  TimeSettings time;
  if (entry["steps"]) time.steps = entry["steps"].integer(0);
  if (entry["end"]) time.end = number_at_least(entry["end"], 0, 0);
  if (!time.steps && !time.end) entry.fail("it needs steps or end");
  if (entry["dt"] && entry["cfl"]) entry["cfl"].fail("give either dt or cfl, not both");
  if (entry["dt"]) time.dt = positive(entry["dt"]);
  if (entry["cfl"]) time.cfl = positive(entry["cfl"]);
  if (entry["wall_limit"]) time.wall_limit = positive(entry["wall_limit"]);
  return time;
}

void check_steppable(const Entry& entry, const Mesh& mesh) {
  const std::string otherwise = "; with time.steps: 0 it records the initial state of any grid";
  if (mesh.geometry.coordinates != Coordinates::cartesian)
    entry["coordinates"].fail("the solver steps Cartesian grids only" + otherwise);
  if (entry["volume"]) entry["volume"].fail("the solver steps no grid with a volume" + otherwise);
}

/// Collective.
Settings read_settings(Input& input, std::optional<int> ranks) {
  Settings settings = read_grid_settings(input, ranks);
  const Entry root = input.root();
  settings.time = read_time(root["time"]);
  if (settings.time.steps != 0 && settings.time.end != 0)
    check_steppable(root["grid"], settings.mesh);
  if (const Entry entry = root["checkpoint"]) {
    entry.allow_only({"file", "every"});
    CheckpointSettings checkpoint{input.file_to_write(entry["file"]), std::nullopt};
    if (entry["every"]) checkpoint.every = entry["every"].integer(1);
    settings.checkpoint = checkpoint;
  }
  return settings;
}

/// The checkpoint that --resume would read, or an empty name.
std::string resumed_file(const Settings& settings, const Command& command) {
  return command.resume && settings.checkpoint ? settings.checkpoint->file : "";
}

/// Reads a scalar with a value in each cell, or else throws InputError.
CellValue read_source(const Problem& problem, const Entry& entry) {
  Service probe = service_for_stores(MPI_COMM_SELF, problem, {.backend = Backend::cpu});
  const Expression value = entry.expression();
  const ValueKind kind = blaming(entry, [&] { return probe.kind_of(value.text); });
  if (!kind.has_cells) {
    entry.fail(detail::quote(value.text) +
               " has no value in a cell, as spectra and functions of time have none");
  }
  if (probe.dependencies(value).uses_time_functions)
    entry.fail(detail::quote(value.text) + " has a function of time, which a source cannot use");
  if (!kind.shape.empty())
    entry.fail("a source must be a scalar; pick a component, as in force[0]");
  // A store cannot be planned ahead, but a maximum of the same value reads the same cells.
  probe.watch("max(" + value.text + ")");
  const PlanSummary plan = blaming(entry, [&] { return probe.plan(); });
  return {entry.key(), value, plan.ghosts,
          plan.fields.empty() && !probe.dependencies(value).uses_clock};
}

}  // namespace

Service service_for_stores(MPI_Comm comm, const Problem& problem, const Options& options) {
  Service service(comm, problem.settings.mesh.grid, options);
  service.set_geometry(problem.settings.mesh.geometry);
  for (const std::string& field : problem.model->traits().fields) service.add_field(field);
  add_formulas(service, problem.model->traits(), problem.model_name);
  problem.input.define(service);
  for (const auto& [name, value] : own_diagnostics(problem.input.root()))
    service.add_diagnostic(name, value.expression(), {.enabled = false});
  return service;
}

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
    rate = service.watch("max(" + *expression + ")", Masking::ignored);
  }
  input.follow_edits();
  input.configure(service);
  check_volume_and_mask(service, root);
  initial = std::make_unique<InitialState>(comm, input, settings.mesh, *model);
  input.add_snapshots(service);
  // The cuts of grid.ranks decide how much of a map a rank sums.
  const Box own = decomposition.box(rank_in(comm));
  service.set_blocks({&own, 1});
  plan = service.plan();
  reloads = root["reload"] && root["reload"].flag();
  // An edit may bring a derivative, whose halo must then be there.
  for (int axis = 0; axis < 3 && reloads; ++axis)
    plan.ghosts[axis] = std::max<std::int64_t>(plan.ghosts[axis], settings.mesh.grid.order / 2);
  if (command.resume && !settings.checkpoint)
    root["checkpoint"].fail("--resume needs one in the input");
  for (const Entry& entry : root["sources"].members()) {
    const auto field = std::ranges::find(traits.fields, entry.key());
    if (field == traits.fields.end())
      entry.fail(fmt::format("a source needs a stored field, and those are {}",
                             detail::quote_some(traits.fields)));
    forced.push_back(field - traits.fields.begin());
    sources.push_back(read_source(*this, entry));
  }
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
  return {settings.mesh.grid, decomposition.box(rank), halo};
}

}  // namespace onepass::solver
