#pragma once
// A grid with its geometry, as numbers: where each cell of each level lies, ghost cells too.

#include <algorithm>
#include <cmath>

#include "onepass/geometry.hpp"
#include "reductions/base/blocks.hpp"

namespace onepass::detail {

inline constexpr std::array<const char*, 3> axis_names{"x", "y", "z"};
/// In the order of Coordinates.
inline constexpr std::array<const char*, 3> coordinate_names{"cartesian", "cylindrical",
                                                             "spherical"};

constexpr bool is_angle(Coordinates coordinates, int axis) {
  return axis == 1 ? coordinates != Coordinates::cartesian
                   : axis == 2 && coordinates == Coordinates::spherical;
}

/// What is tabulated for each cell along an axis. c is the centres, and D1 and D2 the stencils at
/// unit spacing.
enum class Metric : std::uint8_t {
  centre,
  lower_face,
  width,
  volume,         ///< This axis's factor of the cell's volume.
  even_volume,    ///< The product of the widths along all even axes.
  inverse_slope,  ///< 1 / D1 c
  bend,           ///< D2 c / D1 c
  upper_share,    ///< The weight of the upper face when a value is interpolated to the centre.
  plane,          ///< The index on level 0.
  ratio,          ///< How many cells of this level make one of level 0.
  level,
};

class Mesh {
 public:
  /// Throws InputError if the geometry does not fit the grid.
  explicit Mesh(const Grid& of, Geometry with = {});

  /// It is true where the host has not said, but nothing may then rely on it: see says_periodic().
  [[nodiscard]] bool periodic(int axis) const {
    return !geometry.periodic || (*geometry.periodic)[axis];
  }
  /// Whether the host has said which axes are periodic, or a default applies.
  [[nodiscard]] bool says_periodic() const {
    return geometry.periodic || (geometry.assume_periodic && !geometry.make_ghosts);
  }
  /// Whether a position beyond the end of an axis stands for one inside.
  [[nodiscard]] bool wraps(int axis) const { return says_periodic() && periodic(axis); }
  /// How far a computed coordinate may miss the place that is meant.
  [[nodiscard]] double round_off(int axis) const {
    return 0x1p-48 * std::max(std::abs(grid.lower[axis]), std::abs(grid.upper[axis]));
  }
  /// Whether an axis has a single cell on every level, as z has in two dimensions.
  [[nodiscard]] bool flat(int axis) const { return grid.cells[axis] == 1 && !refined(axis); }
  /// Whether the cells of a level differ in width by more than round-off.
  [[nodiscard]] bool stretched(int axis) const { return stretched_[axis]; }
  /// Whether the geometry lists the faces or the centres of an axis, even equally spaced ones.
  [[nodiscard]] bool lists_points(int axis) const {
    return !geometry.faces[axis].empty() || !geometry.centres[axis].empty();
  }
  /// Whether the centres lie midway between the faces, to round-off.
  [[nodiscard]] bool midway(int axis) const { return midway_[axis]; }
  [[nodiscard]] bool refined() const { return !geometry.refinement.empty(); }
  [[nodiscard]] bool refined(int axis) const;
  /// Whether all cells along an axis have one width, and their centres midway.
  [[nodiscard]] bool uniform(int axis) const;
  /// Whether the volume depends on the position along an axis, as it does on the radius.
  [[nodiscard]] bool curved(int axis) const;
  /// Whether an axis's factor of the volume is the same throughout a level.
  [[nodiscard]] bool even(int axis) const { return !stretched(axis) && !curved(axis); }
  /// The axis in whose table of metrics a cell's level is looked up.
  [[nodiscard]] int level_axis() const { return refined(0) ? 0 : refined(1) ? 1 : 2; }

  /// The coordinate of a face or centre, on the level with `ratio` cells for each one of level 0.
  /// The index may be a ghost's. Those are mirrored at a wall, and shifted by the period otherwise.
  [[nodiscard]] double face(int axis, std::int64_t index, std::int64_t ratio = 1) const;
  [[nodiscard]] double centre(int axis, std::int64_t index, std::int64_t ratio = 1) const;
  /// A face of level 0. The last is exactly the grid's `upper`, which face() can miss by round-off.
  [[nodiscard]] double exact_face(int axis, std::int64_t index) const {
    return index == grid.cells[axis] ? grid.upper[axis] : face(axis, index);
  }
  [[nodiscard]] double width(int axis, std::int64_t index) const {
    return geometry.faces[axis].empty() ? grid.spacing(axis)
                                        : face(axis, index + 1) - face(axis, index);
  }
  [[nodiscard]] double total_volume() const;
  /// That volume is a product of one factor for each axis.
  [[nodiscard]] double total_volume(int axis) const;
  /// Where a coordinate lies on level 0: the cell, and the coordinate raised by its round-off. On a
  /// face, it is in the upper cell. Throws InputError outside the domain.
  [[nodiscard]] std::pair<std::int64_t, double> locate(int axis, double coordinate) const;

  /// Describes a level, except for its rows of metrics. Throws InputError if the geometry does not
  /// declare that level, or if it has too many cells.
  [[nodiscard]] Level level(int number) const;
  /// The level and index of the cell that has this number.
  [[nodiscard]] std::pair<int, Index3> cell_numbered(std::int64_t number) const;
  /// `ratios` are those of that level().
  [[nodiscard]] double metric(Metric which, int axis, std::int64_t index, int level,
                              const Index3& ratios) const;
  /// Fills in the blocks' levels and metrics, from each box's level.
  void tabulate(Blocks& blocks, const std::vector<int>& levels) const;

  /// The geometry as lines of text, for comparing one rank's with another's.
  [[nodiscard]] std::string summary() const;

  Grid grid;          ///< With the ends of its stretched axes, and of angles that had none.
  Geometry geometry;  ///< With level 0 of any functions of s in `faces` and `centres`.

 private:
  void complete_axis(int axis);
  void check_axis(int axis) const;
  void check_finer_levels(int axis) const;
  void check_range(int axis) const;
  /// A function of s is checked on a finer level only where that level has cells.
  void check_cell(int axis, std::int64_t index, int level, std::int64_t ratio) const;
  /// Whether finer levels have faces, or centres, of their own along an axis.
  [[nodiscard]] bool has_finer_faces(int axis) const;
  [[nodiscard]] bool has_finer_centres(int axis) const;
  [[nodiscard]] double volume_factor(int axis, double lower, double upper) const;

  std::array<bool, 3> stretched_{};
  std::array<bool, 3> midway_{true, true, true};
};

/// Like validate(), for a grid whose coordinates are not yet known. It passes a bound that may turn
/// out to be an angle's, if the other bound is not given.
void validate_any_coordinates(Grid grid);

}  // namespace onepass::detail
