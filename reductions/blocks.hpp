#pragma once

#include <cstdint>
#include <optional>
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

/// The part of a box that a group visits, which may be empty.
Box visited_part(const Box& box, const std::optional<Index3>& only_cell);

/// The axes of a block, from the shortest stride of `fields[0]` to the longest. Axes of one cell
/// come last.
std::array<int, 3> axes_by_stride(const Blocks& blocks, std::size_t block,
                                  const std::vector<int>& fields);

int size_of(Type type);

/// Such as "[0:16, 0:32, 8:16]".
std::string describe(const Box& box);

/// Throws InputError if the boxes of all ranks overlap, leave the grid, or leave gaps in a grid
/// that is not partial. `owners` gives each box's rank.
void check_cover(const Grid& grid, const std::vector<Box>& boxes, const std::vector<int>& owners);

}  // namespace onepass::detail
