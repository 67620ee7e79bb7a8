#pragma once

#include <cstdint>

#include "onepass/grid.hpp"

namespace onepass::solver {

/// The memory layout of one of a rank's arrays: its own cells with a halo of ghost cells around
/// them, x fastest. An axis on which the whole grid has one cell has no halo and stride 0, so along
/// that axis a cell is its own neighbour.
struct Block {
  Block() = default;
  Block(const Grid& grid, const Box& owned, const Index3& halo);

  /// The array index of a cell. Cell (0, 0, 0) is the rank's first own cell.
  [[nodiscard]] std::int64_t element(const Index3& cell) const {
    return start + cell[0] * strides[0] + cell[1] * strides[1] + cell[2] * strides[2];
  }
  /// Adds `width` cells to each side of a region, along the axes that have a halo.
  [[nodiscard]] Box widened(Box region, int width) const;

  Box box;  ///< The rank's own cells, in the global grid.
  Index3 ghosts{};
  Index3 strides{};
  std::int64_t start = 0;  ///< The array index of the first own cell.
  std::int64_t size = 0;   ///< Elements in an array.
};

}  // namespace onepass::solver
