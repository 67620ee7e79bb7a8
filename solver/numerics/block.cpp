#include "solver/numerics/block.hpp"

namespace onepass::solver {

Block::Block(const Grid& grid, const Box& owned, const Index3& halo) : box(owned) {
  if (owned.size() == 0) return;
  // Rows start on a GPU's 128-byte cache line. Shorter rows would waste too much on that padding,
  // and start on a 32-byte sector.
  const std::int64_t alignment = owned.cells[0] >= 128 ? 16 : owned.cells[0] >= 16 ? 4 : 1;
  const auto aligned = [&](std::int64_t n) { return (n + alignment - 1) / alignment * alignment; };
  std::int64_t stride = 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.cells[axis] == 1) continue;
    ghosts[axis] = halo[axis];
    strides[axis] = stride;
    start += aligned(ghosts[axis] * stride);
    stride = aligned(stride * (owned.cells[axis] + 2 * ghosts[axis]));
  }
  size = stride + aligned(ghosts[0]);
}

Box Block::widened(Box region, int width) const {
  for (int axis = 0; axis < 3; ++axis) {
    if (strides[axis] == 0) continue;
    region.first[axis] -= width;
    region.cells[axis] += 2 * std::int64_t{width};
  }
  return region;
}

}  // namespace onepass::solver
