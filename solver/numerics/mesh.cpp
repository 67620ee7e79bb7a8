#include "solver/numerics/mesh.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reductions/base/text.hpp"

namespace onepass::solver {

double Mesh::least_width(int axis) const {
  double least = width(axis, 0);
  for (std::int64_t i = 1; i + 1 < std::ssize(geometry.faces[axis]); ++i)
    least = std::min(least, width(axis, i));
  return least;
}

std::string Mesh::describe() const {
  std::string text = fmt::format("  coordinates     {}\n",
                                 detail::coordinate_names[static_cast<int>(geometry.coordinates)]);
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
                        lists_points(axis) ? "stretched, " : "", widths);
  }
  if (!geometry.mask.empty())
    text += "  mask            " + detail::printable(geometry.mask) + "\n";
  if (geometry.volume.empty()) return text;
  return text + "  volume          " + detail::printable(geometry.volume) + "\n";
}

}  // namespace onepass::solver
