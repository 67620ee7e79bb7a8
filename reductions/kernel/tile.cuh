#pragma once
// The traversal for derivatives. A thread block marches along z under a tile of the x-y plane.
// What the differences read is computed once a cell, into a ring of planes in shared memory.

#include "reductions/kernel/march.cuh"

namespace onepass::detail {

/// A cell near the corner of the current stretch. `views()` point at that corner, less the reach.
template <class Shape>
struct TileCell {
  static constexpr int width = tile_width + 2 * Shape::reach_x;
  static constexpr int area = width * (tile_height + 2 * Shape::reach_y);
  /// One plane more than the stencil spans, so that one barrier a step is enough.
  static constexpr int planes = 2 * Shape::reach_z + 2;

  const Word (&corner)[3];
  unsigned x, y, z;
  int plane = 0;  ///< In the ring.

  __device__ __forceinline__ static double* ring(int plane) {
    return reinterpret_cast<double*>(shared_memory + Shape::layout.ring) +
           plane * (Shape::staged * area);
  }

  __device__ __forceinline__ Word index(int axis) const {
    return corner[axis] + (axis == 0 ? x : axis == 1 ? y : z);
  }

  template <class T>
  __device__ __forceinline__ T load(int field, int /*x*/, int /*y*/, int /*z*/) const {
    const FieldView& view = views()[field];
    return read<T>(view.data + x * view.strides[0] + y * view.strides[1] + z * view.strides[2]);
  }

  __device__ __forceinline__ double staged(int value, int dx, int dy, int dz) const {
    int at = plane + dz;
    if (dz > 0 && at >= planes) at -= planes;
    if (dz < 0 && at < 0) at += planes;
    return ring(at)[value * area + static_cast<int>(y * width + x) + dy * width + dx];
  }
};

/// Called by the whole thread block.
template <class Shape>
__device__ __forceinline__ void march_tile(Shape& shape, const Context& context, const Walk& walk,
                                           const Stretch& stretch) {
  using Cell = TileCell<Shape>;
  constexpr int reach[3] = {Shape::reach_x, Shape::reach_y, Shape::reach_z};
  constexpr int turns = (Cell::area + block_threads - 1) / block_threads;
  const unsigned lane[3] = {threadIdx.x % tile_width, threadIdx.x / tile_width, 0};
  Word corner[3];
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) corner[axis] = stretch.start[axis] - lane[axis];
  const unsigned width = min(walk.cells[0] - corner[0], Word{tile_width}) + 2 * reach[0];
  const unsigned height = min(walk.cells[1] - corner[1], Word{tile_height}) + 2 * reach[1];

  __syncthreads();
  for (int field = threadIdx.x; field < Shape::fields; field += block_threads) {
    const Arguments& arguments = context.arguments;
    FieldView view = arguments.views[walk.block * arguments.fields + context.binding(field)];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      view.data += (corner[axis] - reach[axis]) * view.strides[axis];
    }
    views()[field] = view;
  }
  __syncthreads();
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) corner[axis] += walk.origin[axis] - reach[axis];

  const auto each_staged_cell = [&](unsigned z, auto visit) {
#pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      const unsigned at = threadIdx.x + turn * block_threads;
      const Cell cell{corner, at % Cell::width, at / Cell::width, z};
      if (cell.x < width && cell.y < height) visit(turn, at, cell);
    }
  };
  typename Shape::StageLoaded sources[turns];
  const auto fetch = [&](int turn, unsigned, const Cell& cell) {
    sources[turn] = Shape::load_stage(cell);
  };

  // Plane z is staged while the plane reach_z behind it is folded.
  const unsigned end = stretch.steps + 2 * reach[2];
  const bool active = stretch.inside > 0;
  each_staged_cell(0, fetch);
  int plane = 0;
#pragma unroll 1
  for (unsigned z = 0; z < end; ++z) {
    const bool folds = active && z >= 2 * reach[2];
    const Cell centre{corner, lane[0] + reach[0], lane[1] + reach[1], z - reach[2],
                      plane - reach[2] + (plane < reach[2] ? Cell::planes : 0)};
    typename Shape::Loaded loaded;
    if (folds) loaded = Shape::load(centre);
    each_staged_cell(z, [&](int turn, unsigned at, const Cell& cell) {
      shape.stage(cell, sources[turn], Cell::ring(plane) + at, Cell::area);
    });
    if (z + 1 < end) each_staged_cell(z + 1, fetch);
    __syncthreads();
    if (folds) shape.fold(centre, loaded);
    plane = plane + 1 == Cell::planes ? 0 : plane + 1;
  }
}

}  // namespace onepass::detail
