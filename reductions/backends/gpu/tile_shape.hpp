#pragma once
// How the threads of a tiled group lie over a block.

#include <compare>
#include <optional>

#include "reductions/backends/interface/executor.hpp"

namespace onepass::detail {

/// A thread block covers a tile of `rows` rows of `width` cells, and marches across its planes.
struct TileShape {
  /// The grid's axes along a row, from row to row, and of the march.
  std::array<int, 3> axes{0, 1, 2};
  int width = tuning::tile_width;
  int cells = 1;  ///< How many rows each thread takes a cell from.

  [[nodiscard]] int rows() const { return cells * tuning::block_threads / width; }
  auto operator<=>(const TileShape&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Rows follow the memory, and the march follows an axis that is no key, since a thread's
/// accumulators stay with one entry. A thread's `cells` must share their entry too. Returns nothing
/// if that cannot be had.
inline std::optional<TileShape> tile_shape(const BlockShape& block, const Index3& key_strides,
                                           int cells) {
  auto [along, across, march] = block.axes;
  // A plane is marched across in long rows, unless those would leave many threads idle.
  const bool is_wide_plane =
      block.cells[march] == 1 && block.cells[along] >= tuning::least_cells_in_a_tile_row;
  if (key_strides[march] != 0 || (is_wide_plane && key_strides[across] == 0))
    std::swap(across, march);
  const bool has_one_row = block.cells[across] == 1;
  if (key_strides[march] != 0 || (cells > 1 && (has_one_row || key_strides[across] != 0)))
    return std::nullopt;
  return TileShape{
      {along, across, march}, has_one_row ? tuning::block_threads : tuning::tile_width, cells};
}

}  // namespace onepass::detail
