#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "onepass/geometry.hpp"

namespace onepass::solver {

/// The grid with its geometry. On a stretched axis, `lower` and `upper` are the outer faces.
struct Mesh {
  Grid grid;
  Geometry geometry;

  [[nodiscard]] bool periodic(int axis) const;
  [[nodiscard]] bool stretched(int axis) const;
  [[nodiscard]] bool is_angle(int axis) const;
  /// Nothing varies along an axis of one cell, so it has none.
  [[nodiscard]] bool has_walls(int axis) const;
  /// Whether every cell has the same stencil along it.
  [[nodiscard]] bool even(int axis) const;
  /// Whether the grid alone says it all: uniform, periodic and Cartesian.
  [[nodiscard]] bool plain() const;

  /// Face i is the lower one of cell i.
  [[nodiscard]] double face(int axis, std::int64_t index) const;
  [[nodiscard]] double centre(int axis, std::int64_t index) const;
  [[nodiscard]] double width(int axis, std::int64_t index) const;
  [[nodiscard]] double least_width(int axis) const;

  /// Lines for --check.
  [[nodiscard]] std::string describe() const;
  /// A short text for each key of the geometry, which differs if the geometry does.
  [[nodiscard]] std::map<std::string, std::string> identity() const;
};

/// What Mesh::identity() has for a key that the input does not give.
inline constexpr const char* left_out = "left out";
/// In the order of Coordinates.
inline constexpr std::array<const char*, 3> coordinate_names{"cartesian", "cylindrical",
                                                             "spherical"};
inline constexpr std::array<const char*, 3> axis_names{"x", "y", "z"};

}  // namespace onepass::solver
