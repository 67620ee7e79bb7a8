#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "onepass/view.hpp"

namespace onepass::detail {

/// The cells of one rank, and where each field keeps them.
struct Blocks {
  std::vector<Box> boxes;                 ///< Counted from 0, whatever the grid's origin.
  std::vector<std::vector<View>> fields;  ///< For each field, a view of each box.
  /// These count changes, so that a back end redoes only what they outdate.
  std::uint64_t layout_version = 1;  ///< Of boxes. None changes under a queued sample.
  std::uint64_t view_version = 1;    ///< Of anything.
};

/// The cells that some work visits: all of them, or those of a probe or of a chain's arrays.
struct Region {
  Region() = default;
  explicit Region(const Box& box);

  /// It may be empty.
  [[nodiscard]] Box part_of(Box box) const;
  auto operator<=>(const Region&) const = default;

  Index3 first{INT64_MIN, INT64_MIN, INT64_MIN};
  Index3 end{INT64_MAX, INT64_MAX, INT64_MAX};
};

/// The axes of a block, from the shortest stride of a field to the longest; for field -1, in order.
/// Axes of one cell come last.
std::array<int, 3> axes_by_stride(const Blocks& blocks, std::size_t block, int field);

inline int size_of(Type type) { return type == Type::float64 ? 8 : 4; }

/// Such as "[0:16, 0:32, 8:16]".
std::string describe(const Box& box);

}  // namespace onepass::detail
