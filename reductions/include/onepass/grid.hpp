#pragma once

#include <array>
#include <cstdint>

#include "onepass/detail/needs_cxx20.hpp"

namespace onepass {

/// Counts, indices or strides, in x, y, z order.
using Index3 = std::array<std::int64_t, 3>;
using Point3 = std::array<double, 3>;

/// The global grid: uniform and cell-centred, with extent 1 in unused dimensions.
struct Grid {
  Index3 cells{1, 1, 1};
  Point3 lower{0, 0, 0};
  Point3 upper{1, 1, 1};
  /// The host's index of the first cell. Boxes use the host's indices; expressions and results
  /// count from 0.
  Index3 origin{0, 0, 0};
  /// Of the central differences behind ddx, ddy, ddz and lap: 2, 4, 6 or 8.
  int order = 4;
  /// Lets the blocks leave gaps, as those of a refinement level do.
  bool partial = false;

  [[nodiscard]] double spacing(int axis) const {
    return (upper[axis] - lower[axis]) / static_cast<double>(cells[axis]);
  }
  /// The coordinate of a cell's centre; `index` counts from 0.
  [[nodiscard]] double centre(int axis, std::int64_t index) const {
    return lower[axis] + (static_cast<double>(index) + 0.5) * spacing(axis);
  }
};

/// A block of cells, ghost cells left out.
struct Box {
  Index3 first{0, 0, 0};
  Index3 cells{0, 0, 0};

  [[nodiscard]] std::int64_t size() const { return cells[0] * cells[1] * cells[2]; }
  bool operator==(const Box&) const = default;
};

/// Central differences at unit spacing. Entry m - 1 weighs f[m] - f[-m] in the first derivative,
/// and (f[m] - f[0]) + (f[-m] - f[0]) in the second.
struct Differences {
  int radius = 0;
  std::array<double, 4> first{};
  std::array<double, 4> second{};
};

/// The weights that ddx and lap use at this order. Throws InputError unless it is 2, 4, 6 or 8.
Differences central_differences(int order);

/// Throws InputError if the grid is empty, inverted, too large or of an unknown order.
void validate(const Grid& grid);

}  // namespace onepass
