#include "solver/input/settings.hpp"

#include <fmt/core.h>

#include "solver/input/mesh_input.hpp"
#include "solver/models/model.hpp"
#include "solver/numerics/solution.hpp"

namespace onepass::solver {
namespace {

double positive(const Entry& entry) {
  const double value = entry.number();
  if (value <= 0) entry.fail(fmt::format("it must be above 0, not {}", value));
  return value;
}

Index3 read_ranks(const Entry& entry, const Grid& grid, std::optional<int> count) {
  if (!entry) return Decomposition::choose_ranks(grid.cells, count.value_or(1));
  Index3 ranks{};
  double product = 1;
  for (int axis = 0; axis < 3; ++axis) {
    ranks[axis] = per_axis(entry)[axis].integer(1);
    product *= static_cast<double>(ranks[axis]);
  }
  if (product > 0x1p30) entry.fail("that is too many ranks");
  if (count && product != *count)
    entry.fail(fmt::format("that makes {} ranks, but the run has {}", product, *count));
  return ranks;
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

}  // namespace

Settings read_grid_settings(Input& input, std::optional<int> ranks, const io::FileGrid* saved) {
  const Entry root = input.root();
  root.allow_only({"backend", "sums", "constants", "grid", "model", "initial", "boundaries", "time",
                   "fields", "diagnostics", "output", "stop", "checkpoint", "sources", "snapshots",
                   "datasets"});
  Settings settings;
  settings.mesh = read_mesh(root, saved);
  input.use_grid(settings.mesh.grid, settings.mesh.geometry);
  settings.ranks = read_ranks(root["grid"]["ranks"], settings.mesh.grid, ranks);
  return settings;
}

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

}  // namespace onepass::solver
