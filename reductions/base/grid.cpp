#include "onepass/grid.hpp"

#include <fmt/core.h>

#include <cmath>

#include "onepass/error.hpp"

namespace onepass {

Differences central_differences(int order) {
  switch (order) {
    case 2:
      return {1, {1. / 2}, {1.}};
    case 4:
      return {2, {2. / 3, -1. / 12}, {4. / 3, -1. / 12}};
    case 6:
      return {3, {3. / 4, -3. / 20, 1. / 60}, {3. / 2, -3. / 20, 1. / 90}};
    case 8:
      return {4, {4. / 5, -1. / 5, 4. / 105, -1. / 280}, {8. / 5, -1. / 5, 8. / 315, -1. / 560}};
    default:
      throw InputError(fmt::format("the order must be 2, 4, 6 or 8, not {}", order));
  }
}

void validate(const Grid& grid) {
  central_differences(grid.order);
  double cells = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const char name = "xyz"[axis];
    if (grid.cells[axis] < 1) {
      throw InputError(fmt::format("the grid needs at least one cell along {}", name));
    }
    if (!std::isnormal(grid.spacing(axis)) || grid.spacing(axis) < 0) {
      throw InputError(fmt::format("along {}, upper ({}) must be finite and above lower ({})", name,
                                   grid.upper[axis], grid.lower[axis]));
    }
    cells *= static_cast<double>(grid.cells[axis]);
  }
  // Counts and cell numbers pass through doubles.
  if (cells > 0x1p53) {
    throw InputError(fmt::format("the grid has {:g} cells; the limit is 2^53", cells));
  }
}

}  // namespace onepass
