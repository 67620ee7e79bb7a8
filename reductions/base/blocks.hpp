#pragma once
// A rank's blocks of cells, and the arithmetic on boxes and views that goes with them.

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "onepass/view.hpp"

namespace onepass::detail {

/// What a block takes from its level of refinement.
struct Level {
  Index3 ratio{1, 1, 1};  ///< How many of its cells make one cell of level 0.
  /// Cells are numbered by level, then by index. The strides are 0 if the numbers would not fit a
  /// double.
  std::int64_t first_number = 0;
  Index3 number_strides{};
  Index3 row_of_zero{};  ///< The row of the metrics that index 0 would have.
};

/// The least and greatest offsets from a block's cells at which a field is, or may be, read.
struct Extent {
  Index3 low{};
  Index3 high{};

  static Extent both_ways(const Index3& cells) {
    return {{-cells[0], -cells[1], -cells[2]}, cells};
  }
  void include(const Extent& other);
  /// The cells that are read in order to compute those of a box.
  [[nodiscard]] Box around(Box box) const;
  bool operator==(const Extent&) const = default;
};

/// A number that no earlier call has returned, and that is not 0.
std::uint64_t new_version();

struct SetViews;

/// The cells of one rank, and where each field keeps them.
struct Blocks {
  std::vector<Box> boxes;                 ///< Counted from 0, whatever the grid's origin.
  std::vector<std::vector<View>> fields;  ///< For each field, a view of each box.
  std::vector<Level> levels = {};         ///< The level of each box. Empty for flat arrays.
  std::vector<double> metrics = {};  ///< The mesh's tables, such as cell widths, one after another.
  std::int64_t metric_rows = 0;
  /// Along an axis whose period is not 0, every box spans the whole axis and needs no ghost cells.
  /// A load past its edge reads the cell that lies one period back.
  Index3 periods{};
  const SetViews* sets = nullptr;  ///< The particles and points that lie among these cells, if any.
  /// Every change takes a new_version(), so that a back end redoes only what is out of date.
  /// Changes with the boxes, and in a Domain also with the room for the rows of its sets.
  std::uint64_t layout_version = new_version();
  std::uint64_t view_version = new_version();  ///< Changes with the boxes or the views.

  [[nodiscard]] Level level(std::size_t block) const {
    return levels.empty() ? Level{.number_strides = {1, 0, 0}} : levels[block];
  }
};

constexpr int no_set = -1;

/// The cells that a reduction or store visits: by default all, or else a box such as a probe's. Its
/// indices are those of level 0. A reduction may visit the rows of a set instead.
struct Region {
  Region() = default;
  explicit Region(const Box& box);

  /// The part of a box that lies in the region, which may be empty. `ratio` is that of the box's
  /// level.
  [[nodiscard]] Box part_of(Box box, const Index3& ratio = {1, 1, 1}) const;
  auto operator<=>(const Region&) const = default;  // NOLINT(modernize-use-nullptr)

  int set = no_set;
  Index3 first{INT64_MIN, INT64_MIN, INT64_MIN};
  Index3 end{INT64_MAX, INT64_MAX, INT64_MAX};
};

/// The axes of a block, ordered from a field's shortest stride to its longest. For field -1 the
/// order is x, y, z. Axes with one cell or with stride 0 come last.
std::array<int, 3> axes_by_stride(const Blocks& blocks, std::size_t block, int field);
std::array<int, 3> axes_by_stride(const View& view);

inline int size_of(Type type) { return type == Type::float64 ? 8 : 4; }

/// The same memory as a view of another box, which starts `offset` cells from the first's start.
View moved(View view, const Index3& offset, const Box& box);
/// The view of a box within a view's own, or within its ghost cells.
View part_of(const View& view, const Box& box);

}  // namespace onepass::detail
