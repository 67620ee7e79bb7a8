#pragma once

#include <cstdint>

#include "onepass/grid.hpp"

namespace onepass::solver {

/// How a rank stores one array: its cells with a halo around them, x fastest. An axis on which the
/// whole grid has one cell has no halo and stride 0, so there a cell is its own neighbour.
struct Block {
  Block() = default;
  Block(const Grid& grid, const Box& owned, const Index3& halo);

  /// The element of a cell counted from the first owned one.
  [[nodiscard]] std::int64_t element(const Index3& cell) const {
    return start + cell[0] * strides[0] + cell[1] * strides[1] + cell[2] * strides[2];
  }
  /// A region with `width` more cells on each side, where there is a halo.
  [[nodiscard]] Box widened(Box region, int width) const;

  Box box;  ///< In the global grid.
  Index3 ghosts{};
  Index3 strides{};
  std::int64_t start = 0;
  std::int64_t size = 0;  ///< Elements in an array.
};

}  // namespace onepass::solver
