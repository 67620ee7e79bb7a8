#include "solver/numerics/mesh.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "reductions/base/text.hpp"

namespace onepass::solver {
namespace {

std::string summary_of(const std::vector<double>& points) {
  if (points.empty()) return left_out;
  std::uint64_t hash = 0;
  for (const double point : points)
    hash = detail::hash_of(std::bit_cast<std::uint64_t>(point + 0.0), hash);
  return fmt::format("from {} to {} (hash {:016x})", points.front() + 0.0, points.back() + 0.0,
                     hash);
}

}  // namespace

bool Mesh::periodic(int axis) const { return !geometry.periodic || (*geometry.periodic)[axis]; }

bool Mesh::stretched(int axis) const {
  return !geometry.faces[axis].empty() || !geometry.centres[axis].empty();
}

bool Mesh::is_angle(int axis) const {
  return axis == 1 ? geometry.coordinates != Coordinates::cartesian
                   : axis == 2 && geometry.coordinates == Coordinates::spherical;
}

bool Mesh::has_walls(int axis) const { return !periodic(axis) && grid.cells[axis] > 1; }

bool Mesh::even(int axis) const {
  return grid.cells[axis] == 1 || (periodic(axis) && !stretched(axis));
}

bool Mesh::plain() const {
  for (int axis = 0; axis < 3; ++axis) {
    if (!periodic(axis) || stretched(axis)) return false;
  }
  return geometry.coordinates == Coordinates::cartesian && geometry.volume.empty();
}

double Mesh::face(int axis, std::int64_t index) const {
  if (!geometry.faces[axis].empty()) return geometry.faces[axis][index];
  if (index == grid.cells[axis]) return grid.upper[axis];
  return grid.lower[axis] + static_cast<double>(index) * grid.spacing(axis);
}

double Mesh::centre(int axis, std::int64_t index) const {
  if (!geometry.centres[axis].empty()) return geometry.centres[axis][index];
  if (geometry.faces[axis].empty()) return grid.centre(axis, index);
  return 0.5 * (face(axis, index) + face(axis, index + 1));
}

double Mesh::width(int axis, std::int64_t index) const {
  if (geometry.faces[axis].empty()) return grid.spacing(axis);
  return face(axis, index + 1) - face(axis, index);
}

double Mesh::least_width(int axis) const {
  double least = width(axis, 0);
  for (std::int64_t i = 1; i + 1 < std::ssize(geometry.faces[axis]); ++i)
    least = std::min(least, width(axis, i));
  return least;
}

std::string Mesh::describe() const {
  std::string text = fmt::format("  coordinates     {}\n",
                                 coordinate_names[static_cast<int>(geometry.coordinates)]);
  for (int axis = 0; axis < 3; ++axis) {
    std::string widths = fmt::format("{:.4g}", least_width(axis));
    if (!geometry.faces[axis].empty()) {
      double most = 0;
      for (std::int64_t i = 0; i < grid.cells[axis]; ++i) most = std::max(most, width(axis, i));
      widths += fmt::format(" to {:.4g}", most);
    }
    text += fmt::format("  along {}         {:.6g} to {:.6g}, {}, {}cells {} wide\n",
                        axis_names[axis], grid.lower[axis], grid.upper[axis],
                        !geometry.periodic ? "not known to be periodic"
                        : periodic(axis)   ? "periodic"
                        : has_walls(axis)  ? "between walls"
                                           : "one cell and so no walls",
                        stretched(axis) ? "stretched, " : "", widths);
  }
  if (geometry.volume.empty()) return text;
  return text + "  volume          " + detail::printable(geometry.volume) + "\n";
}

std::map<std::string, std::string> Mesh::identity() const {
  std::string volume = detail::printable(geometry.volume);
  std::erase(volume, ' ');
  std::map<std::string, std::string> keys{
      {"grid.periodic", fmt::format("[{}, {}, {}]", periodic(0), periodic(1), periodic(2))},
      {"grid.coordinates", coordinate_names[static_cast<int>(geometry.coordinates)]},
      {"grid.volume", volume.empty() ? left_out : "'" + volume + "'"}};
  for (int axis = 0; axis < 3; ++axis) {
    keys[std::string("grid.faces.") + axis_names[axis]] = summary_of(geometry.faces[axis]);
    keys[std::string("grid.centres.") + axis_names[axis]] = summary_of(geometry.centres[axis]);
  }
  return keys;
}

}  // namespace onepass::solver
