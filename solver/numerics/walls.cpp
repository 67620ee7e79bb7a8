#include "solver/numerics/walls.hpp"

#include <fmt/core.h>

#include <cmath>

namespace onepass::solver {

std::string Wall::name() const {
  return std::string(axis_names[axis]) + (outward > 0 ? "_upper" : "_lower");
}

Entry Wall::given(const Entry& root, const std::string& key) const {
  Entry entry = root["boundaries"][axis_names[axis]][key];
  if (!entry.is_list()) return entry;
  const std::vector<Entry> pair = entry.items();
  if (pair.size() != 2) {
    entry.fail(
        fmt::format("expected one value, or a list of two for the lower and upper wall, not of {}",
                    pair.size()));
  }
  return pair[outward > 0 ? 1 : 0];
}

Box Wall::cells_in(const Block& block, Box region) const {
  const std::int64_t own = plane - block.box.first[axis];
  if (own < region.first[axis] || own >= region.first[axis] + region.cells[axis]) return {};
  region.first[axis] = own;
  region.cells[axis] = 1;
  return region;
}

std::string Wall::mean_flux(double coefficient, const std::string& field, double value) const {
  return fmt::format("{}*mean({} {} {}, where=i{} == {})/{}", coefficient, field,
                     value < 0 ? '+' : '-', std::abs(value), axis_names[axis], plane, distance);
}

std::vector<Wall> read_walls(const Entry& root, const Mesh& mesh,
                             const std::vector<std::string>& keys) {
  root["boundaries"].allow_only({axis_names.begin(), axis_names.end()});
  std::vector<Wall> walls;
  for (int axis = 0; axis < 3; ++axis) {
    const Entry entry = root["boundaries"][axis_names[axis]];
    if (entry && mesh.periodic(axis))
      entry.fail("this axis is periodic, so it has no walls; see grid.periodic");
    if (entry && !mesh.has_walls(axis)) entry.fail("this axis has one cell, so it has no walls");
    if (!mesh.has_walls(axis)) continue;
    entry.allow_only(keys);
    for (const bool upper : {false, true}) {
      const std::int64_t plane = upper ? mesh.grid.cells[axis] - 1 : 0;
      const double position = mesh.exact_face(axis, upper ? plane + 1 : plane);
      walls.push_back({axis, upper ? 1 : -1, plane, mesh.width(axis, plane),
                       std::abs(position - mesh.centre(axis, plane))});
    }
  }
  return walls;
}

}  // namespace onepass::solver
