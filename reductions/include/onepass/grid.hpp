#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "onepass/detail/needs_cxx20.hpp"

namespace onepass {

/// Counts, indices or strides, in x, y, z order.
using Index3 = std::array<std::int64_t, 3>;
using Point3 = std::array<double, 3>;

/// A corner of the domain, written as a Point3 is: `.upper = {2, 1, 1}`. It also knows which of its
/// values the host gave, because an angle whose bounds are not given spans its whole range.
class Corner : public Point3 {
 public:
  constexpr Corner(double x = 0, double y = 0, double z = 0) : Point3{x, y, z} {}
  constexpr Corner(const Point3& point) : Point3(point) {}

  /// One value for every axis that is a length. It gives no bound to an angle.
  static constexpr Corner lengths(double value) {
    Corner corner(value, value, value);
    corner.implied_ = {value, value, value};
    return corner;
  }

  /// Gives one axis its bound. So does `corner[axis] = value`, unless that changes nothing.
  constexpr void set(int axis, double value) {
    (*this)[axis] = value;
    implied_[axis] = std::optional<double>();
  }
  [[nodiscard]] constexpr bool given(int axis) const { return implied_[axis] != (*this)[axis]; }

 private:
  std::array<std::optional<double>, 3> implied_;
};

/// How the host writes its arrays, so that messages show blocks and cures in the same way.
struct Notation {
  enum class Language { cpp, c, fortran, python };
  Language language = Language::cpp;
  std::string axes = "xyz";  ///< The axis of each of the host's indices, in the order written.
};

/// The global grid: uniform and cell-centred, with extent 1 in unused dimensions.
struct Grid {
  Index3 cells{1, 1, 1};
  Corner lower = Corner::lengths(0);
  Corner upper = Corner::lengths(1);
  /// The host's index of the first cell. Boxes use the host's indices; expressions and results
  /// count from 0.
  Index3 origin{0, 0, 0};
  /// The order of the central differences behind ddx, ddy, ddz and lap: 2, 4, 6 or 8.
  int order = 4;
  /// Lets the blocks leave gaps, as those of a refinement level do.
  bool partial = false;
  Notation notation = {};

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
