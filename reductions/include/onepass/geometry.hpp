#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "onepass/grid.hpp"

namespace onepass {

/// What x, y and z are: in cylindrical coordinates R, phi and z; in spherical ones r, theta and
/// phi. Angles are in radians.
enum class Coordinates { cartesian, cylindrical, spherical };

/// A coordinate as a function of s, which runs from 0 to 1 along an axis.
using Stretching = std::function<double(double s)>;

/// What a grid may have beyond equal, periodic, Cartesian cells.
struct Geometry {
  /// An axis that is not periodic has a wall at each end. With `make_ghosts` there is no default,
  /// and a diagnostic that reads past an edge is refused until this is given. Without it, all axes
  /// are periodic by default, but a grid that is stretched or not Cartesian must say.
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
  /// Has the service make the ghost cells that it needs. A periodic axis wraps. At a wall,
  /// derivatives are one-sided and a shift through it is NaN. A field is copied only if it is read
  /// across the edge between two blocks. The grid must be whole, and of one level.
  bool make_ghosts = false;

  // An axis that has `faces` or `centres`, and is also refined, must say where those of the finer
  // levels lie, in one of these three ways.

  /// Functions in place of `faces` and `centres`, which serve every level. On a level with n cells
  /// along the axis, face i lies at face_at(i/n), and centre i at centre_at((i + 0.5)/n).
  std::array<Stretching, 3> face_at = {};
  std::array<Stretching, 3> centre_at = {};
  /// For each axis, all the faces or centres of level 1, then those of level 2, and so on.
  std::array<std::vector<std::vector<double>>, 3> finer_faces = {};
  std::array<std::vector<std::vector<double>>, 3> finer_centres = {};
  /// Finer cells divide a cell of level 0 equally, and have their centres midway.
  bool equal_finer_faces = false;

  /// If this is false, `periodic` has no default even without `make_ghosts`. The host's ghost cells
  /// are still read, but whatever else depends on periodicity is refused until it is given.
  bool assume_periodic = true;

  /// A condition on cells, such as "wet > 0". Reductions leave out the cells where it does not
  /// hold, and those whose stencil reaches one.
  std::string mask = {};
};

/// Where, along one axis, a field's value for cell i lies.
enum class Place { centre, lower_face, upper_face };

/// The view of a field on faces reaches both faces of every cell, either through a ghost cell or
/// with a box one longer than its block: at the upper end for lower faces, and at the lower end for
/// upper faces. With `make_ghosts`, only a wall's face must be given.
using Location = std::array<Place, 3>;

}  // namespace onepass
