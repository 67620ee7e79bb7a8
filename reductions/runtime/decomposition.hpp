#pragma once

#include <span>
#include <vector>

#include "onepass/grid.hpp"

namespace onepass::detail {

struct OwnedBlock {
  Box box;  ///< Counted from 0, on its level.
  std::int64_t level = 0;
  std::int64_t rank = 0;
  std::size_t position = 0;  ///< Among that rank's blocks.
};

std::vector<Box> boxes_of(std::span<const OwnedBlock> blocks);
/// Puts blocks in order of rank and position, and drops the repeated ones.
void put_in_order(std::vector<OwnedBlock>& blocks);

/// Cuts the grid into a Cartesian array of blocks, one for each rank. Their sizes differ by at most
/// one plane. If an axis has more ranks than cells, some blocks are empty. Rank 0 has the largest.
class Decomposition {
 public:
  Decomposition(const Index3& cells, const Index3& ranks) : cells_(cells), ranks_(ranks) {}

  /// Chooses the ranks along each axis so that the busiest rank has the least work and halo.
  static Index3 choose_ranks(const Index3& cells, int count);

  [[nodiscard]] Box box(int rank) const;
  /// The blocks that share a cell with any of these boxes, in order of rank.
  [[nodiscard]] std::vector<OwnedBlock> blocks_meeting(std::span<const Box> boxes) const;
  [[nodiscard]] const Index3& cells() const { return cells_; }
  [[nodiscard]] const Index3& ranks() const { return ranks_; }

 private:
  /// The place, along an axis, of the blocks that hold a plane of cells.
  [[nodiscard]] std::int64_t place_of(int axis, std::int64_t plane) const;

  Index3 cells_;
  Index3 ranks_;
};

}  // namespace onepass::detail
