#include "solver/mesh_input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reductions/base/words.hpp"
#include "solver/model.hpp"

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
  if (constants["s"]) entry.fail("the constant 's' hides the s that runs from 0 to 1; rename it");
  Service line(MPI_COMM_SELF, {.cells = {count, 1, 1}}, {.backend = Backend::cpu});
  for (const Entry& constant : constants.members()) {
    // Others may need the grid, and are here only to be suggested for a misspelt name.
    const double value = words.contains(constant.key()) ? constant.number() : 0;
    line.add_constant(constant.key(), {literal(value), constant.expression().origin});
  }
  line.add_derived_field("s", fmt::format("(ix + {})/{}", offset, cells));
  std::vector<double> values(count);
  line.tabulate(entry.expression(), {{}, {count, 1, 1}}, values);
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

void read_axis(const Entry& root, int axis, Mesh& mesh) {
  const Entry entry = root["grid"];
  const Entry faces = entry["faces"][axis_names[axis]];
  const Entry centres = entry["centres"][axis_names[axis]];
  const std::int64_t cells = mesh.grid.cells[axis] = per_axis(entry["cells"])[axis].integer(1);
  if (cells > 1 << 30) entry["cells"].fail("the limit is 2^30 cells along an axis");
  if (cells > most_uneven_cells && (faces || centres || !mesh.periodic(axis)))
    entry["cells"].fail("the limit is 2^24 cells along an axis that is stretched or has walls");
  if (faces) {
    mesh.geometry.faces[axis] = read_points(faces, root["constants"], cells, 0);
    mesh.grid.lower[axis] = mesh.geometry.faces[axis].front();
    mesh.grid.upper[axis] = mesh.geometry.faces[axis].back();
  } else {
    if (entry["lower"]) mesh.grid.lower[axis] = per_axis(entry["lower"])[axis].number();
    if (entry["upper"]) mesh.grid.upper[axis] = per_axis(entry["upper"])[axis].number();
  }
  if (!centres) return;
  mesh.geometry.centres[axis] = read_points(centres, root["constants"], cells, 0.5);
  for (std::int64_t i = 0; i < cells; ++i) {
    if (mesh.face(axis, i) < mesh.centre(axis, i) && mesh.centre(axis, i) < mesh.face(axis, i + 1))
      continue;
    centres.items()[centres.is_list() ? i : 0].fail(
        fmt::format("centre {} is {}, which is not between its faces, {} and {}", i,
                    mesh.centre(axis, i), mesh.face(axis, i), mesh.face(axis, i + 1)));
  }
}

}  // namespace

Mesh read_mesh(const Entry& root) {
  const Entry entry = root["grid"];
  entry.allow_only({"cells", "lower", "upper", "order", "ranks", "periodic", "faces", "centres",
                    "coordinates", "volume"});
  for (const char* key : {"faces", "centres"}) {
    if (entry[key] && !entry[key].is_mapping()) entry[key].fail("name the axis, as in {y: ...}");
    entry[key].allow_only({axis_names.begin(), axis_names.end()});
  }
  Mesh mesh;
  Geometry& geometry = mesh.geometry;
  if (entry["periodic"]) {
    const std::array<Entry, 3> flags = per_axis(entry["periodic"]);
    geometry.periodic = {flags[0].flag(), flags[1].flag(), flags[2].flag()};
  }
  if (const Entry coordinates = entry["coordinates"]) {
    geometry.coordinates = static_cast<Coordinates>(
        coordinates.choice({coordinate_names.begin(), coordinate_names.end()}));
  }
  for (int axis = 0; axis < 3; ++axis) {
    read_axis(root, axis, mesh);
    geometry.make_ghosts |= mesh.has_walls(axis);
  }
  const bool has_faces =
      std::ranges::any_of(geometry.faces, [](const auto& faces) { return !faces.empty(); });
  if (!geometry.periodic && (has_faces || geometry.coordinates != Coordinates::cartesian)) {
    entry["periodic"].fail(
        "a grid that is stretched or not Cartesian must say which axes are periodic, as in "
        "[true, false, true]");
  }
  if (const Entry order = entry["order"]) {
    const std::int64_t value = order.integer(-1000);
    if (value < 2 || value > 8 || value % 2 != 0)
      order.fail(fmt::format("it must be 2, 4, 6 or 8, not {}", value));
    mesh.grid.order = static_cast<int>(value);
  }
  try {
    validate(mesh.grid);
    if (!mesh.plain())
      Service(MPI_COMM_SELF, mesh.grid, {.backend = Backend::cpu}).set_geometry(geometry);
  } catch (const InputError& error) {
    entry.fail(error.what());
  }
  if (const Entry volume = entry["volume"]) {
    geometry.volume = volume.text();
    if (geometry.volume.empty()) volume.fail("an expression is needed here");
  }
  return mesh;
}

}  // namespace onepass::solver
