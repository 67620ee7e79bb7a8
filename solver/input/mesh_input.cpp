#include "solver/input/mesh_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reductions/base/words.hpp"
#include "solver/datasets/file_mesh.hpp"
#include "solver/models/model.hpp"

namespace onepass::solver {
namespace {

/// Every rank holds the whole of such an axis.
constexpr std::int64_t most_uneven_cells = std::int64_t{1} << 24;

/// An expression's values at s = (i + offset)/cells, for i from 0.
std::vector<double> tabulate_in_s(const Entry& entry, const Entry& constants, std::int64_t cells,
                                  double offset, std::int64_t count) {
  const std::set<std::string> words = detail::words_in(entry.text());
  for (const char* name :
       {"x", "y", "z", "ix", "iy", "iz", "dx", "dy", "dz", "dV", "t", "step", "dt"}) {
    if (words.contains(name) && !constants[name])
      entry.fail(
          fmt::format("it may use constants and s, which runs from 0 to 1, but not {}", name));
  }
  if (!words.contains("s")) {
    entry.fail(fmt::format(
        "expected a list of {} numbers, or an expression of s, which runs from 0 to 1", count));
  }
  std::map<std::string, Expression> known;
  for (const Entry& constant : constants.members()) known[constant.key()] = constant.expression();
  Stretching at;
  try {
    at = stretching(entry.text(), known);
  } catch (const InputError& error) {
    entry.fail(error.what());
  }
  std::vector<double> values(count);
  for (std::int64_t i = 0; i < count; ++i)
    values[i] = at((static_cast<double>(i) + offset) / static_cast<double>(cells));
  return values;
}

/// Faces lie at an offset of 0 and centres at 0.5.
std::vector<double> read_points(const Entry& entry, const Entry& constants, std::int64_t cells,
                                double offset) {
  const std::int64_t count = offset == 0 ? cells + 1 : cells;
  const char* noun = offset == 0 ? "face" : "centre";
  std::vector<double> points;
  if (entry.is_list()) {
    for (const Entry& item : entry.items()) points.push_back(item.number());
  } else {
    points = tabulate_in_s(entry, constants, cells, offset, count);
  }
  if (std::ssize(points) != count) {
    entry.fail(fmt::format("{} cells need {} {}s, and the list has {}", cells, count, noun,
                           points.size()));
  }
  for (std::int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(points[i])) entry.fail(fmt::format("{} {} is not finite", noun, i));
    if (i == 0 || points[i] > points[i - 1]) continue;
    entry.items()[entry.is_list() ? i : 0].fail(
        fmt::format("the {0}s must rise, but {0} {1} is {2} and {0} {3} is {4}", noun, i - 1,
                    points[i - 1], i, points[i]));
  }
  return points;
}

/// Turns a disagreement with the file into an error about the input's `grid`.
template <class Work>
void reconcile(const Entry& entry, const FileGrid& saved, const Work& work) {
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
                    "coordinates", "volume"});
  for (const char* key : {"faces", "centres"}) {
    if (entry[key] && !entry[key].is_mapping()) entry[key].fail("name the axis, as in {y: ...}");
    entry[key].allow_only({axis_names.begin(), axis_names.end()});
  }
}

Index3 read_cells(const Entry& entry) {
  const std::array<Entry, 3> counts = per_axis(entry);
  return {counts[0].integer(1), counts[1].integer(1), counts[2].integer(1)};
}

Index3 settle_cells(const Entry& entry, const FileGrid* saved) {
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

/// The keys that are not about one axis's cells.
void read_whole_grid_keys(const Entry& entry, Mesh& mesh) {
  Geometry& geometry = mesh.geometry;
  if (entry["periodic"]) {
    const std::array<Entry, 3> flags = per_axis(entry["periodic"]);
    geometry.periodic = {flags[0].flag(), flags[1].flag(), flags[2].flag()};
  }
  if (const Entry coordinates = entry["coordinates"]) {
    geometry.coordinates = static_cast<Coordinates>(
        coordinates.choice({coordinate_names.begin(), coordinate_names.end()}));
  }
  if (const Entry order = entry["order"]) {
    const std::int64_t value = order.integer(-1000);
    if (value < 2 || value > 8 || value % 2 != 0)
      order.fail(fmt::format("it must be 2, 4, 6 or 8, not {}", value));
    mesh.grid.order = static_cast<int>(value);
  }
}

void read_faces(const Entry& root, int axis, Mesh& mesh) {
  const Entry entry = root["grid"];
  const Entry faces = entry["faces"][axis_names[axis]];
  const std::int64_t cells = mesh.grid.cells[axis];
  if (cells > 1 << 30) entry["cells"].fail("the limit is 2^30 cells along an axis");
  if (cells > most_uneven_cells &&
      (faces || entry["centres"][axis_names[axis]] || !mesh.periodic(axis))) {
    entry["cells"].fail("the limit is 2^24 cells along an axis that is stretched or has walls");
  }
  if (faces) {
    mesh.geometry.faces[axis] = read_points(faces, root["constants"], cells, 0);
    mesh.grid.lower.set(axis, mesh.geometry.faces[axis].front());
    mesh.grid.upper.set(axis, mesh.geometry.faces[axis].back());
    return;
  }
  const auto read_bound = [&](const Entry& bound, Corner& corner) {
    // One value for all axes is a length, and says nothing of an angle.
    if (bound && !(bound.items().size() == 1 && mesh.is_angle(axis)))
      corner.set(axis, per_axis(bound)[axis].number());
  };
  read_bound(entry["lower"], mesh.grid.lower);
  read_bound(entry["upper"], mesh.grid.upper);
}

void read_centres(const Entry& centres, const Entry& constants, int axis, Mesh& mesh) {
  const std::int64_t cells = mesh.grid.cells[axis];
  mesh.geometry.centres[axis] = read_points(centres, constants, cells, 0.5);
  for (std::int64_t i = 0; i < cells; ++i) {
    if (mesh.face(axis, i) < mesh.centre(axis, i) && mesh.centre(axis, i) < mesh.face(axis, i + 1))
      continue;
    centres.items()[centres.is_list() ? i : 0].fail(
        fmt::format("centre {} is {}, which is not between its faces, {} and {}", i,
                    mesh.centre(axis, i), mesh.face(axis, i), mesh.face(axis, i + 1)));
  }
}

/// The library's view of the grid, in which every angle has its bounds. It also checks the
/// geometry, and `blamed` fails with any fault.
Grid completed(const Grid& grid, const Geometry& geometry, const Entry& blamed,
               const std::string& hint = "") {
  try {
    Service service(MPI_COMM_SELF, grid, {.backend = Backend::cpu});
    service.set_geometry(geometry);
    validate(service.grid());
    return service.grid();
  } catch (const InputError& error) {
    blamed.fail(error.what() + hint);
  }
}

}  // namespace

Mesh read_mesh(const Entry& root, const FileGrid* saved) {
  const Entry entry = root["grid"];
  check_grid_keys(entry);
  Mesh mesh;
  Geometry& geometry = mesh.geometry;
  if (saved != nullptr) {
    geometry.periodic = saved->periodic;
    geometry.coordinates = saved->coordinates.value_or(Coordinates::cartesian);
    mesh.grid.order = saved->order.value_or(mesh.grid.order);
  }
  read_whole_grid_keys(entry, mesh);
  mesh.grid.cells = settle_cells(entry["cells"], saved);
  for (int axis = 0; axis < 3; ++axis) {
    read_faces(root, axis, mesh);
    if (saved != nullptr && geometry.faces[axis].empty())
      reconcile(entry, *saved, [&] { adopt_faces(saved->axes[axis], axis, mesh); });
  }
  // Periodicity has no default with made ghost cells, so this check leaves it open.
  geometry.make_ghosts = true;
  mesh.grid = completed(mesh.grid, geometry, entry);
  for (int axis = 0; axis < 3; ++axis) {
    if (const Entry centres = entry["centres"][axis_names[axis]]) {
      read_centres(centres, root["constants"], axis, mesh);
    } else if (saved != nullptr) {
      adopt_centres(saved->axes[axis], axis, mesh);
    }
  }
  if (saved != nullptr) reconcile(entry, *saved, [&] { check_agreement(mesh, *saved); });

  // A model's grid is periodic by default, if the library allows that for its geometry.
  if (!geometry.periodic && (saved == nullptr || root["model"])) {
    geometry.make_ghosts = false;
    completed(mesh.grid, geometry, entry["periodic"], ", as in [true, false, true]");
    geometry.periodic = {true, true, true};
  }
  geometry.make_ghosts =
      saved != nullptr || mesh.has_walls(0) || mesh.has_walls(1) || mesh.has_walls(2);
  if (const Entry volume = entry["volume"]) {
    geometry.volume = volume.text();
    if (geometry.volume.empty()) volume.fail("an expression is needed here");
  } else if (saved != nullptr) {
    geometry.volume = saved->volume;
  }
  return mesh;
}

GridHints read_grid_hints(const Entry& root) {
  const Entry entry = root["grid"];
  check_grid_keys(entry);
  GridHints hints;
  if (entry["cells"]) hints.cells = read_cells(entry["cells"]);
  for (int axis = 0; axis < 3; ++axis)
    hints.bounded[axis] = entry["lower"] || entry["upper"] || entry["faces"][axis_names[axis]];
  return hints;
}

}  // namespace onepass::solver
