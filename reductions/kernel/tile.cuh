#pragma once
// The traversal for derivatives. A thread block marches along z under a tile of the x-y plane.
// What the differences read is computed once a cell, into a ring of planes in shared memory.

#include "reductions/kernel/inbox.cuh"
#include "reductions/kernel/march.cuh"
#include "reductions/kernel/quick_math.cuh"

namespace onepass::detail {

/// `views()` point at the corner of the current stretch, less the reach.
__device__ __forceinline__ const char* tile_address(int field, unsigned x, unsigned y, unsigned z) {
  const FieldView& view = views()[field];
  return view.data + (z * view.strides[2] + y * view.strides[1] + x * view.strides[0]);
}

/// A cell to be fetched, whose x and y take one register: its column. Fields are `Compact` if they
/// have the same strides and their offsets, counted in floats, fit an int. One then serves them
/// all.
template <bool Compact>
struct ColumnCell {
  unsigned column, z;

  __device__ __forceinline__ static unsigned column_of(unsigned x, unsigned y) {
    return Compact ? y * floats(1) + x * floats(0) : y << 16U | x;
  }

  __device__ __forceinline__ const char* address(int field) const {
    if (Compact) return views()[field].data + Word{4} * static_cast<int>(z * floats(2) + column);
    return tile_address(field, column & 0xffffU, column >> 16U, z);
  }

  __device__ __forceinline__ static unsigned floats(int axis) {
    return static_cast<unsigned>(views()[0].strides[axis] >> 2);
  }
};

/// A cell near the corner of the current stretch.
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
    return read<T>(tile_address(field, x, y, z));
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
  const unsigned end = stretch.steps + 2 * reach[2];
  const unsigned extent[3] = {width, height, end};

  __syncthreads();
  bool compact = true;
  for (int field = threadIdx.x; field < Shape::fields; field += block_threads) {
    const FieldView* of_block = context.arguments.views + walk.block * context.arguments.fields;
    FieldView view = of_block[context.binding(field)];
    Word span = 0;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      view.data += (corner[axis] - reach[axis]) * view.strides[axis];
      compact &= view.strides[axis] == of_block[context.binding(0)].strides[axis];
      span += abs(view.strides[axis]) * extent[axis];
    }
    compact &= span < Word{4} << 31;
    views()[field] = view;
  }
  compact = __syncthreads_and(compact);
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) corner[axis] += walk.origin[axis] - reach[axis];

  // Threads past the block's edge repeat its last cells, which keeps the loop free of branches.
  const auto column_of = [&](unsigned x, unsigned y) {
    return compact ? ColumnCell<true>::column_of(x, y) : ColumnCell<false>::column_of(x, y);
  };
  unsigned columns[turns];
  unsigned staged_x[turns];
  unsigned staged_y[turns];
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    const unsigned at = threadIdx.x + turn * block_threads;
    staged_x[turn] = min(at % Cell::width, width - 1);
    staged_y[turn] = min(at / Cell::width, height - 1);
    columns[turn] = column_of(staged_x[turn], staged_y[turn]);
  }
  const unsigned own_x = min(lane[0] + reach[0], width - reach[0] - 1);
  const unsigned own_y = min(lane[1] + reach[1], height - reach[1] - 1);
  const unsigned own_column = column_of(own_x, own_y);
  const Inbox slots{shared_memory + Shape::layout.inbox + 8 * threadIdx.x};
  // Plane z is staged while the plane reach_z behind it is folded.
  constexpr int count = (Shape::layout.end - Shape::layout.inbox) / inbox_slot_bytes;
  const auto request_as = [&]<class As>(unsigned z) {
    Requests<count> list;
#pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      Shape::load_stage(Request<As, count>{{columns[turn], z}, list});
    }
    Shape::load(Request<As, count>{{own_column, max(z, 2 * reach[2]) - reach[2]}, list});
    list.send(slots);
  };
  const auto request = [&](unsigned z) {
    if (compact) {
      request_as.template operator()<ColumnCell<true>>(z);
    } else {
      request_as.template operator()<ColumnCell<false>>(z);
    }
  };

  request(0);
  int plane = 0;
#pragma unroll 1
  for (unsigned z = 0; z < end; ++z) {
    wait_for_requests();
    Inbox inbox = slots;
    typename Shape::StageLoaded sources[turns];
#pragma unroll
    for (int turn = 0; turn < turns; ++turn) sources[turn] = Shape::load_stage(inbox);
    // The stores come last. Beside them, each quotient would be moved into its store's branch,
    // with a reciprocal of its own.
    double staged[turns][Shape::staged];
    with_math([&](auto& math) {
#pragma unroll
      for (int turn = 0; turn < turns; ++turn) {
        shape.stage(Cell{corner, staged_x[turn], staged_y[turn], z}, sources[turn], math,
                    staged[turn]);
      }
    });
#pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      const unsigned at = threadIdx.x + turn * block_threads;
      if (turn + 1 == turns && at >= Cell::area) break;
#pragma unroll
      for (int i = 0; i < Shape::staged; ++i)
        Cell::ring(plane)[i * Cell::area + at] = staged[turn][i];
    }
    const typename Shape::Loaded loaded = Shape::load(inbox);
    if (z + 1 < end) request(z + 1);
    __syncthreads();
    if (stretch.inside > 0 && z >= 2 * reach[2]) {
      const int centre = plane - reach[2] + (plane < reach[2] ? Cell::planes : 0);
      shape.fold(Cell{corner, own_x, own_y, z - reach[2], centre}, loaded);
    }
    plane = plane + 1 == Cell::planes ? 0 : plane + 1;
  }
}

}  // namespace onepass::detail
