#pragma once
// What a pass over the rows of a set reads, on the CPU and the GPU alike: the tiles that hold the
// rows, and the tables that lead from a row's position to the cells around it.

#include "reductions/base/portable.hpp"

namespace onepass::detail {

/// Consecutive rows of a set. A GPU shares them out in units of one row for each thread of a block.
struct RowTile {
  Word rows = 0;
  Word first_unit = 0;  ///< How many units the tiles before it have.
};

struct ColumnPlace {
  const char* data = nullptr;
  Word stride = 0;  ///< In bytes.
};

/// A box in a tree of boxes, which is stored depth first. Its bounds are coordinates along a
/// stretched axis, and otherwise count the cells of level 0.
struct alignas(16) BoxNode {
  double lower[3];
  double upper[3];  ///< These lie just outside it.
  int next;         ///< The first node that is not below this one.
  int block;        ///< For a leaf, or else -1.
};

struct BlockCells {
  Word first[3];
  /// The range of cells in which a row may lie. It includes any ghost cells that are to spare.
  Word lowest[3];
  Word highest[3];
  Word ratio[3];  ///< This and the next are as in Level.
  Word row_of_zero[3];
};

/// Finds positions among one rank's blocks. Blocks and indices are doubles, as all values of a
/// program are. Block -1 stands for none, and what is found in it means nothing.
struct Locator {
  /// A tree of the blocks, and after it a tree of the same blocks with their ghost cells to spare.
  const BoxNode* nodes = nullptr;
  int own_nodes = 0;
  int all_nodes = 0;
  const BlockCells* blocks = nullptr;

  /// The block that holds a position or, failing that and if `nearby`, one that reaches it.
  [[nodiscard]] ONEPASS_INLINE double find(double x, double y, double z, bool nearby) const {
    for (int at = 0, end = nearby ? all_nodes : own_nodes; at < end;) {
      // Without branches between the comparisons, all of a node's loads are in flight together.
      const BoxNode node = nodes[at];
      const double position[] = {x, y, z};
      bool inside = true;
      for (int axis = 0; axis < 3; ++axis) {
        inside &= position[axis] >= node.lower[axis];
        inside &= position[axis] < node.upper[axis];
      }
      if (inside && node.block >= 0) return node.block;
      at = inside ? at + 1 : node.next;
    }
    return -1;
  }

  /// The index of the cell that holds a position, on the block's level.
  [[nodiscard]] ONEPASS_INLINE double cell(int axis, double block, double position) const {
    if (block < 0) return 0;
    const BlockCells& own = blocks[static_cast<int>(block)];
    const auto index = static_cast<Word>(::floor(position * static_cast<double>(own.ratio[axis])));
    return static_cast<double>(index < own.lowest[axis]    ? own.lowest[axis]
                               : index > own.highest[axis] ? own.highest[axis]
                                                           : index);
  }

  /// The same along a stretched axis. It takes the metrics' column of lower faces.
  [[nodiscard]] ONEPASS_INLINE double cell(int axis, double block, double position,
                                           const double* faces) const {
    if (block < 0) return 0;
    const BlockCells& own = blocks[static_cast<int>(block)];
    const Word lowest = own.lowest[axis];
    const double* first = faces + (own.row_of_zero[axis] + lowest);
    unsigned found = 0;
    for (auto left = static_cast<unsigned>(own.highest[axis] - lowest + 1); left > 1;
         left -= left / 2) {
      const unsigned middle = found + left / 2;
      found = first[middle] <= position ? middle : found;
    }
    return static_cast<double>(lowest + found);
  }

  /// A cell's entry in a column of the metrics.
  [[nodiscard]] ONEPASS_INLINE double metric(int axis, double block, double index,
                                             const double* column) const {
    if (block < 0) return 0;
    return column[blocks[static_cast<int>(block)].row_of_zero[axis] + static_cast<Word>(index)];
  }

  /// How many cells from the block's first a cell lies in memory. `period` is as in Blocks.
  [[nodiscard]] ONEPASS_INLINE Word distance(int axis, int block, double index, Word period) const {
    const Word cells = static_cast<Word>(index) - blocks[block].first[axis];
    return cells + (cells < 0 ? period : cells >= period ? -period : 0);
  }
};

}  // namespace onepass::detail
