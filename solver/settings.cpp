#include "solver/settings.hpp"

#include <fmt/core.h>

#include "solver/decomposition.hpp"
#include "solver/model.hpp"

namespace onepass::solver {
namespace {

double positive(const Entry& entry) {
  const double value = entry.number();
  if (value <= 0) entry.fail(fmt::format("it must be above 0, not {}", value));
  return value;
}

Grid read_grid(const Entry& entry) {
  entry.allow_only({"cells", "lower", "upper", "order", "ranks"});
  Grid grid;
  for (int axis = 0; axis < 3; ++axis) {
    grid.cells[axis] = per_axis(entry["cells"])[axis].integer(1);
    if (grid.cells[axis] > 1 << 30) entry["cells"].fail("the limit is 2^30 cells along an axis");
    if (entry["lower"]) grid.lower[axis] = per_axis(entry["lower"])[axis].number();
    if (entry["upper"]) grid.upper[axis] = per_axis(entry["upper"])[axis].number();
  }
  if (const Entry order = entry["order"]) {
    const std::int64_t value = order.integer(-1000);
    if (value < 2 || value > 8 || value % 2 != 0)
      order.fail(fmt::format("it must be 2, 4, 6 or 8, not {}", value));
    grid.order = static_cast<int>(value);
  }
  try {
    validate(grid);
  } catch (const InputError& error) {
    entry.fail(error.what());
  }
  return grid;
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

}  // namespace

Settings read_settings(Input& input, std::optional<int> ranks) {
  const Entry root = input.root();
  root.allow_only({"backend", "sums", "constants", "grid", "model", "initial", "time", "fields",
                   "diagnostics", "output", "stop", "checkpoint"});
  Settings settings;
  settings.grid = read_grid(root["grid"]);
  input.use_grid(settings.grid);
  settings.ranks = read_ranks(root["grid"]["ranks"], settings.grid, ranks);
  settings.time = read_time(root["time"]);
  if (const Entry entry = root["checkpoint"]) {
    entry.allow_only({"file", "every"});
    CheckpointSettings checkpoint{input.file_to_write(entry["file"]), std::nullopt};
    if (entry["every"]) checkpoint.every = entry["every"].integer(1);
    settings.checkpoint = checkpoint;
  }
  return settings;
}

}  // namespace onepass::solver
