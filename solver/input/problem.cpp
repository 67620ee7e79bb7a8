#include "solver/input/problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "io/hdf5/files.hpp"
#include "io/yaml/entry.hpp"
#include "onepass/collective.hpp"
#include "reductions/base/notice.hpp"

namespace onepass::solver {
namespace {

namespace fs = std::filesystem;
using detail::quote;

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

/// Reads an expression with a value in each cell, or else throws InputError. It gives a scalar
/// under its name, and the components of a vector or matrix under names such as U_0 and S_0_1.
std::vector<CellValue> read_cell_values(const Problem& problem, const std::string& name,
                                        const Entry& entry) {
  Service probe = service_for_stores(MPI_COMM_SELF, problem, {.backend = Backend::cpu});
  const Expression value = entry.expression();
  const ValueKind kind = blaming(entry, [&] { return probe.kind_of(value.text); });
  if (!kind.has_cells) {
    entry.fail(detail::quote(value.text) +
               " has no value in a cell, as spectra and functions of time have none");
  }
  std::vector<CellValue> parts{{name, value}};
  for (const std::size_t length : kind.shape) {
    for (const CellValue& whole : std::exchange(parts, {})) {
      for (std::size_t i = 0; i < length; ++i) {
        parts.push_back({fmt::format("{}_{}", whole.name, i),
                         {fmt::format("({})[{}]", whole.expression.text, i), value.origin}});
      }
    }
  }
  // A store cannot be planned ahead, but a maximum of the same value reads the same cells.
  for (const CellValue& part : parts) probe.watch("max(" + part.expression.text + ")");
  const PlanSummary plan = blaming(entry, [&] { return probe.plan(); });
  const bool is_steady = plan.fields.empty() && !probe.dependencies(value).uses_clock;
  for (CellValue& part : parts) part = {part.name, part.expression, plan.ghosts, is_steady};
  return parts;
}

std::vector<CellValue> read_snapshot_fields(const Problem& problem, const Entry& list) {
  std::vector<CellValue> fields;
  if (!list) {
    for (const std::string& name : problem.model->traits().fields) fields.push_back({name, name});
    return fields;
  }
  const auto add = [&](const std::string& name, const Entry& entry) {
    if (!detail::is_name(name))
      entry.fail(quote(name) + " is not a name; an expression needs one, as in {energy: u^2}");
    for (const std::string axis : axis_names) {
      if (name == axis || name == axis + "_faces")
        entry.fail(quote(name) + " holds coordinates in a snapshot; choose another name");
    }
    for (CellValue& part : read_cell_values(problem, name, entry)) {
      if (std::ranges::find(fields, part.name, &CellValue::name) != fields.end())
        entry.fail(quote(part.name) + " is listed twice");
      fields.push_back(std::move(part));
    }
  };
  for (const Entry& item : list.items()) {
    if (!item.is_mapping()) {
      add(item.text(), item);
      continue;
    }
    for (const Entry& member : item.members()) add(member.key(), member);
  }
  if (fields.empty()) list.fail("the list is empty; leave it out to take the stored fields");
  return fields;
}

void check_names(const Entry& entry, const io::SnapshotNames& names,
                 const std::vector<std::string>& others) {
  const std::string file = entry.text();
  std::error_code ignored;
  if (names.stem.empty() || detail::printable(file) != file)
    entry.fail(quote(file) + " is not a file name");
  if (fs::is_directory(file, ignored)) entry.fail(quote(file) + " is a folder");
  if (!fs::is_directory(names.folder / ".", ignored))
    entry.fail("the folder of " + quote(file) + " does not exist");
  if (names.extension == ".xdmf")
    entry.fail("name the HDF5 files, as in flow.h5; the list follows");
  if ((names.stem + names.extension).find(':') != std::string::npos)
    entry.fail("an XDMF list cannot name a file that has a colon");
  for (const std::string& other : others) {
    const auto step = names.step_of(fs::weakly_canonical(other, ignored).filename());
    if (detail::same_file(other, step ? names.of_step(*step) : names.list()))
      entry.fail(quote(other) + " is used twice: these snapshots need that name too");
  }
}

/// Collective. Reads `snapshots`, whose names must not collide with `others`: all the other files
/// that the input reads or writes. Throws InputError.
std::vector<SnapshotSettings> read_snapshots(MPI_Comm comm, const Problem& problem,
                                             std::vector<std::string> others) {
  std::vector<SnapshotSettings> all;
  const Entry section = problem.input.root()["snapshots"];
  if (!section) return all;
  for (const Entry& entry : section.items()) {
    entry.allow_only({"file", "every", "interval", "times", "when", "fields", "type"});
    const io::SnapshotNames names(entry["file"].text());
    together(comm, [&] {
      if (rank_in(comm) == 0) check_names(entry["file"], names, others);
    });
    others.push_back(names.list());
    const bool single = entry["type"] && entry["type"].choice({"float64", "float32"}) == 1;
    all.push_back({{names, detail::schedule_of(entry), single},
                   read_snapshot_fields(problem, entry["fields"])});
  }
  return all;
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
  input.configure(service);
  check_volume_and_mask(service, root);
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
    sources.push_back(read_cell_values(*this, entry.key(), entry).front());
    if (sources.back().name != entry.key())
      entry.fail("a source must be a scalar; pick a component, as in force[0]");
  }
  Names files = initial->files();
  files.insert(files.end(), plan.outputs.begin(), plan.outputs.end());
  files.push_back(command.input);
  if (settings.checkpoint) files.push_back(settings.checkpoint->file);
  snapshots = read_snapshots(comm, *this, std::move(files));
  for (SnapshotSettings& set : snapshots) {
    if (set.schedule.is_selective())
      set.trigger = service.add_trigger("snapshots of " + set.names.list().string(), set.schedule);
  }
  if (std::ranges::any_of(snapshots, [](const auto& set) { return set.trigger.has_value(); }))
    plan = service.plan();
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
