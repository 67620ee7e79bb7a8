#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "onepass/grid.hpp"

namespace onepass {

/// What x, y and z are: in cylindrical coordinates R, phi and z; in spherical ones r, theta and
/// phi.
enum class Coordinates { cartesian, cylindrical, spherical };

/// What a grid may have beyond equal, periodic, Cartesian cells.
struct Geometry {
  /// An axis that is not periodic has a wall at each end. All are by default, but this must be
  /// given if an axis is stretched or the coordinates are not Cartesian.
  std::optional<std::array<bool, 3>> periodic = std::nullopt;
  /// The n + 1 faces of a stretched axis, which replace the grid's `lower` and `upper`.
  std::array<std::vector<double>, 3> faces = {};
  /// The n centres of an axis, if they are not midway between its faces.
  std::array<std::vector<double>, 3> centres = {};
  Coordinates coordinates = Coordinates::cartesian;
  /// A cell's volume, as an expression. There, dV is the exact one for the coordinates.
  std::string volume = {};
  /// Entry l is how many cells of level l + 1 make one of level l, along each axis. The last entry
  /// serves all further levels. The grid is level 0, and every level counts from the grid's origin.
  std::vector<Index3> refinement = {};
  /// Has the service make the ghost cells that it needs, in a copy of the fields that need them. A
  /// periodic axis wraps, and at a wall each field is extrapolated. The grid must be whole, and of
  /// one level.
  bool make_ghosts = false;
};

/// Where, along one axis, a field's value for cell i lies.
enum class Place { centre, lower_face, upper_face };

/// The view of a field on faces reaches both faces of every cell, either through a ghost cell or
/// with a box one longer than its block: at the upper end for lower faces, and at the lower end for
/// upper faces. With `make_ghosts`, only a wall's face must be given.
using Location = std::array<Place, 3>;

}  // namespace onepass
