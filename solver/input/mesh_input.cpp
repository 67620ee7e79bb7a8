// Reads the input's `grid` section.

#include <fmt/format.h>

#include <functional>
#include <map>

#include "io/yaml/entry.hpp"
#include "reductions/base/text.hpp"
#include "reductions/runtime/decomposition.hpp"
#include "solver/input/setup.hpp"

namespace onepass::solver {
namespace {

/// Every rank holds tables for the whole of an axis that is stretched or has walls.
constexpr std::int64_t most_uneven_cells = std::int64_t{1} << 24;

/// Makes the library's mesh, which gives angles their default bounds and checks the geometry. Any
/// fault is reported at `blamed`.
Mesh checked_mesh(const Grid& grid, const Geometry& geometry, const Entry& blamed,
                  const std::string& hint = "") {
  try {
    Mesh mesh(grid, geometry);
    validate(mesh.grid);
    return mesh;
  } catch (const InputError& error) {
    blamed.fail(error.what() + hint);
  }
}

/// Reads the `count` faces or centres of an axis, as a list or as a function of s.
void read_points(const Entry& entry, const Entry& root, std::int64_t count,
                 std::vector<double>& list, Stretching& function) {
  const std::string expected = fmt::format(
      "expected a list of {} numbers, or an expression of s, which runs from 0 to 1", count);
  if (entry.is_list()) {
    for (const Entry& item : entry.items()) list.push_back(item.number());
    if (list.empty()) entry.fail(expected);
    return;
  }
  const std::string text = entry.text();
  const Dependencies used =
      blaming(entry, [&] { return dependencies(text, detail::functions_of(root)); });
  for (const std::string& name : used.names) {
    if (name != "pi" && !used.undefined.contains(name) && !root["constants"][name]) {
      entry.fail(
          fmt::format("it may use constants and s, which runs from 0 to 1, but not {}", name));
    }
  }
  if (!used.names.contains("s")) entry.fail(expected);
  const std::map<std::string, Expression> known = detail::constants_and_functions(root);
  function = blaming(entry, [&] { return stretching(text, known); });
}

/// The entry at which to report a fault in some points: the first item of their list that does not
/// fit, or else the whole entry.
Entry first_misfit(const Entry& entry, std::int64_t count,
                   const std::function<bool(std::int64_t)>& fits) {
  const std::vector<Entry> items = entry.items();
  for (std::int64_t i = 0; entry.is_list() && std::ssize(items) == count && i < count; ++i) {
    if (!fits(i)) return items[i];
  }
  return entry;
}

/// Turns a disagreement with the file into an error about the input's `grid`.
template <class Work>
void reconcile(const Entry& entry, const io::FileGrid& saved, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    const bool has_grid = static_cast<bool>(entry);
    entry.fail(fmt::format("{} '{}': {}{}",
                           has_grid ? "this contradicts" : "it cannot be taken from",
                           detail::printable(saved.file), error.what(),
                           has_grid ? "; what the file tells may be left out" : ""));
  }
}

void check_grid_keys(const Entry& entry) {
  entry.allow_only({"cells", "lower", "upper", "order", "ranks", "periodic", "faces", "centres",
                    "coordinates", "volume", "mask"});
  for (const char* key : {"faces", "centres"}) {
    if (entry[key] && !entry[key].is_mapping()) entry[key].fail("name the axis, as in {y: ...}");
    entry[key].allow_only({axis_names.begin(), axis_names.end()});
  }
}

Index3 read_cells(const Entry& entry) {
  const std::array<Entry, 3> counts = per_axis(entry);
  return {counts[0].integer(1), counts[1].integer(1), counts[2].integer(1)};
}

Index3 settle_cells(const Entry& entry, const io::FileGrid* saved) {
  if (saved == nullptr) return read_cells(entry);
  if (!entry && !saved->cells) {
    entry.fail(fmt::format("'{}' has no field that tells them, so they are needed here",
                           detail::printable(saved->file)));
  }
  const Index3 cells = entry ? read_cells(entry) : *saved->cells;
  if (cells == saved->cells.value_or(cells)) return cells;
  entry.fail(fmt::format("this contradicts '{}', whose {} has [nx, ny, nz] = [{}] cells, not [{}]",
                         detail::printable(saved->file), detail::quote(saved->field),
                         fmt::join(*saved->cells, ", "), fmt::join(cells, ", ")));
}

/// Reads `periodic`, `coordinates` and `order`.
void read_whole_grid_keys(const Entry& entry, Grid& grid, Geometry& geometry) {
  if (entry["periodic"]) {
    const std::array<Entry, 3> flags = per_axis(entry["periodic"]);
    geometry.periodic = {flags[0].flag(), flags[1].flag(), flags[2].flag()};
  }
  if (const Entry coordinates = entry["coordinates"]) {
    geometry.coordinates = static_cast<Coordinates>(
        coordinates.choice({detail::coordinate_names.begin(), detail::coordinate_names.end()}));
  }
  if (const Entry order = entry["order"]) {
    const std::int64_t value = order.integer(-1000);
    if (value < 2 || value > 8 || value % 2 != 0)
      order.fail(fmt::format("it must be 2, 4, 6 or 8, not {}", value));
    grid.order = static_cast<int>(value);
  }
}

/// Reads the faces of an axis or, if it has none, its bounds.
void read_faces(const Entry& root, int axis, Grid& grid, Geometry& geometry) {
  const Entry entry = root["grid"];
  const Entry faces = entry["faces"][axis_names[axis]];
  const std::int64_t cells = grid.cells[axis];
  const bool walled = geometry.periodic && !(*geometry.periodic)[axis];
  if (cells > 1 << 30) entry["cells"].fail("the limit is 2^30 cells along an axis");
  if (cells > most_uneven_cells && (faces || entry["centres"][axis_names[axis]] || walled))
    entry["cells"].fail("the limit is 2^24 cells along an axis that is stretched or has walls");
  if (faces) {
    // These faces are checked alone, so that a fault in them is reported at their own line.
    Geometry alone{.make_ghosts = true};
    std::vector<double>& list = alone.faces[axis];
    read_points(faces, root, cells + 1, list, alone.face_at[axis]);
    const auto rises = [&](std::int64_t i) { return i == 0 || list[i] > list[i - 1]; };
    Grid line;
    line.cells[axis] = cells;
    geometry.faces[axis] =
        checked_mesh(line, alone, first_misfit(faces, cells + 1, rises)).geometry.faces[axis];
    return;
  }
  const auto read_bound = [&](const Entry& bound, Corner& corner) {
    // One value for all axes is a length, and says nothing of an angle.
    if (bound && (bound.items().size() != 1 || !detail::is_angle(geometry.coordinates, axis)))
      corner.set(axis, per_axis(bound)[axis].number());
  };
  read_bound(entry["lower"], grid.lower);
  read_bound(entry["upper"], grid.upper);
}

std::vector<double> read_centres(const Entry& centres, const Entry& root, int axis,
                                 const Mesh& mesh) {
  const std::int64_t cells = mesh.grid.cells[axis];
  Geometry geometry = mesh.geometry;
  std::vector<double>& list = geometry.centres[axis];
  read_points(centres, root, cells, list, geometry.centre_at[axis]);
  const auto is_inside = [&](std::int64_t i) {
    return mesh.exact_face(axis, i) < list[i] && list[i] < mesh.exact_face(axis, i + 1);
  };
  return checked_mesh(mesh.grid, geometry, first_misfit(centres, cells, is_inside))
      .geometry.centres[axis];
}

Index3 read_ranks(const Entry& entry, const Grid& grid, std::optional<int> count) {
  if (!entry) return detail::Decomposition::choose_ranks(grid.cells, count.value_or(1));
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

Mesh read_mesh(const Entry& root, const io::FileGrid* saved) {
  const Entry entry = root["grid"];
  check_grid_keys(entry);
  Grid grid;
  // With made ghost cells, periodicity has no default, so the first checks leave it open.
  Geometry geometry{.make_ghosts = true};
  if (saved != nullptr) {
    geometry.periodic = saved->periodic;
    geometry.coordinates = saved->coordinates.value_or(Coordinates::cartesian);
    grid.order = saved->order.value_or(grid.order);
  }
  read_whole_grid_keys(entry, grid, geometry);
  grid.cells = settle_cells(entry["cells"], saved);
  for (int axis = 0; axis < 3; ++axis) {
    read_faces(root, axis, grid, geometry);
    if (saved != nullptr && geometry.faces[axis].empty())
      reconcile(entry, *saved, [&] { io::adopt_faces(saved->axes[axis], axis, grid, geometry); });
  }
  const Mesh of_faces = checked_mesh(grid, geometry, entry);
  for (int axis = 0; axis < 3; ++axis) {
    if (const Entry centres = entry["centres"][axis_names[axis]]) {
      geometry.centres[axis] = read_centres(centres, root, axis, of_faces);
    } else if (saved != nullptr) {
      geometry.centres[axis] = io::centres_to_adopt(saved->axes[axis], axis, of_faces);
    }
  }
  if (saved != nullptr) {
    const Mesh mesh = checked_mesh(grid, geometry, entry);
    reconcile(entry, *saved, [&] { io::check_agreement(mesh, *saved); });
  }

  // A model's grid is periodic by default, if the library allows that for its geometry.
  if (!geometry.periodic && (saved == nullptr || root["model"])) {
    geometry.make_ghosts = false;
    checked_mesh(grid, geometry, entry["periodic"], ", as in [true, false, true]");
    geometry.periodic = {true, true, true};
  }
  geometry.make_ghosts =
      saved != nullptr || of_faces.has_walls(0) || of_faces.has_walls(1) || of_faces.has_walls(2);
  const auto expression = [&](const char* key, std::string io::FileGrid::*recorded) {
    if (!entry[key]) return saved == nullptr ? "" : saved->*recorded;
    if (entry[key].text().empty()) entry[key].fail("an expression is needed here");
    return std::string(entry[key].text());
  };
  geometry.volume = expression("volume", &io::FileGrid::volume);
  geometry.mask = expression("mask", &io::FileGrid::mask);
  return checked_mesh(grid, geometry, entry);
}

}  // namespace

Settings read_grid_settings(Input& input, std::optional<int> ranks, const io::FileGrid* saved) {
  const Entry root = input.root();
  root.allow_only({"backend",    "sums",       "constants",   "grid",     "model",
                   "initial",    "boundaries", "time",        "include",  "functions",
                   "fields",     "points",     "diagnostics", "output",   "stop",
                   "checkpoint", "sources",    "snapshots",   "datasets", "reload"});
  Settings settings;
  settings.mesh = read_mesh(root, saved);
  input.use_grid(settings.mesh.grid, settings.mesh.geometry);
  settings.ranks = read_ranks(root["grid"]["ranks"], settings.mesh.grid, ranks);
  return settings;
}

io::GridHints read_grid_hints(const Entry& root) {
  const Entry entry = root["grid"];
  check_grid_keys(entry);
  io::GridHints hints;
  if (entry["cells"]) hints.cells = read_cells(entry["cells"]);
  for (int axis = 0; axis < 3; ++axis)
    hints.bounded[axis] = entry["lower"] || entry["upper"] || entry["faces"][axis_names[axis]];
  return hints;
}

}  // namespace onepass::solver
