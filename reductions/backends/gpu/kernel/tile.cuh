#pragma once
// The traversal for derivatives. A thread block covers a tile of the x-y plane, and marches along
// z. The stencils' operands are staged: computed once for each cell, into a ring of planes in
// shared memory.

#include "reductions/backends/gpu/kernel/march.cuh"
#include "reductions/backends/gpu/kernel/prefetch_buffer.cuh"
#include "reductions/backends/gpu/kernel/quick_math.cuh"

namespace onepass::detail {

/// In a tile, views() point at the corner of the current segment's halo.
ONEPASS_INLINE const char* tile_address(int field, unsigned x, unsigned y, unsigned z) {
  const FieldView& view = views()[field];
  return view.data + (z * view.strides[2] + y * view.strides[1] + x * view.strides[0]);
}

/// A cell to prefetch, whose x and y are packed into one register, `column`. Fields are `Compact`
/// if they have the same strides and their offsets, counted in floats, fit an int. One offset then
/// serves every field.
template <bool Compact>
struct ColumnCell {
  unsigned column, z;

  ONEPASS_INLINE static unsigned column_of(unsigned x, unsigned y) {
    return Compact ? y * floats(1) + x * floats(0) : y << 16U | x;
  }

  ONEPASS_INLINE const char* address(int field, int /*x*/, int /*y*/, int /*z*/) const {
    if (Compact) return views()[field].data + Word{4} * static_cast<int>(z * floats(2) + column);
    return tile_address(field, column & 0xffffU, column >> 16U, z);
  }

  ONEPASS_INLINE static unsigned floats(int axis) {
    return static_cast<unsigned>(views()[0].strides[axis] >> 2);
  }
};

/// The corner of the current segment's halo.
struct Corner {
  const BlockPartition& partition;
  Word index[3];
  unsigned row[3];
};

/// A cell of the current segment or its halo, counted from the Corner.
template <class Body>
struct TileCell {
  static constexpr int width = tile_width + 2 * Body::reach_x;
  static constexpr int area = width * (Body::cells * tile_height + 2 * Body::reach_y);
  /// One plane more than the stencil spans, so that one barrier a step is enough.
  static constexpr int planes = 2 * Body::reach_z + 2;

  const Corner& corner;
  unsigned x, y, z;
  int plane = 0;  ///< In the ring.
  int place = 0;  ///< In that plane.

  ONEPASS_INLINE static double* ring(int plane) {
    return reinterpret_cast<double*>(shared_memory + Body::layout.ring) +
           plane * (Body::staged * area);
  }

  ONEPASS_INLINE unsigned along(int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  ONEPASS_INLINE Word index(int axis) const { return corner.index[axis] + along(axis); }
  ONEPASS_INLINE unsigned row(int axis) const { return corner.row[axis] + along(axis); }
  ONEPASS_INLINE Word number() const {
    const Word* strides = corner.partition.number_strides;
    return corner.partition.first_number + index(0) * strides[0] + index(1) * strides[1] +
           index(2) * strides[2];
  }

  template <class T>
  ONEPASS_INLINE const T* element(int field) const {
    return reinterpret_cast<const T*>(tile_address(field, x, y, z));
  }

  template <class T>
  ONEPASS_INLINE T load(int field, int /*x*/, int /*y*/, int /*z*/) const {
    return __ldg(element<T>(field));
  }

  ONEPASS_INLINE double staged(int value, int dx, int dy, int dz) const {
    int at = plane + dz;
    if (dz > 0 && at >= planes) at -= planes;
    if (dz < 0 && at < 0) at += planes;
    return ring(at)[value * area + place + dy * width + dx];
  }
};

/// Marches a whole thread block over a segment. It stages plane z while it consumes the plane
/// reach_z behind. Each thread stages `items_per_thread` cells of a plane, and consumes one cell,
/// or two that are neighbours along y.
template <class Body>
class TileMarch {
 public:
  ONEPASS_INLINE TileMarch(const Context& context, const BlockPartition& partition,
                           const Segment& segment)
      : end_(segment.steps + 2 * Body::reach_z), corner_{partition} {
    const unsigned thread[3] = {threadIdx.x % tile_width, threadIdx.x / tile_width, 0};
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) corner_.index[axis] = segment.start[axis] - thread[axis];
    const unsigned width =
        min(partition.cells[0] - corner_.index[0], Word{tile_width}) + 2 * reach(0);
    const unsigned height = min(partition.cells[1] - corner_.index[1], Word{rows}) + 2 * reach(1);
    compact_ = point_views(context, partition, {width, height, end_});
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      corner_.index[axis] += partition.origin[axis] + partition.skip[axis] - reach(axis);
      corner_.row[axis] = partition.row_of_zero[axis] + corner_.index[axis];
    }

    // Threads past the block's edge repeat its last cells, which keeps the loop free of branches.
#pragma unroll
    for (int item = 0; item < items_per_thread; ++item) {
      const unsigned at = threadIdx.x + item * block_threads;
      staged_[item] = column(min(at % Cell::width, width - 1), min(at / Cell::width, height - 1));
    }
    const unsigned x = thread[0] + reach(0), y = thread[1] * Body::cells + reach(1);
    place_ = static_cast<int>(y * Cell::width + x);
    inside_ = x + reach(0) < width ? static_cast<int>(height - reach(1) - y) : 0;
#pragma unroll
    for (int i = 0; i < Body::cells; ++i)
      own_[i] = column(min(x, width - reach(0) - 1), min(y + i, height - reach(1) - 1));
  }

  ONEPASS_INLINE void run(Body& body) {
    request(0);
    int plane = 0;
#pragma unroll 1
    for (unsigned z = 0; z < end_ + lag(); ++z) {
      auto arrived = prefetched_.wait();
      stage(body, arrived, min(z, end_ - 1), plane);
      typename Body::Loaded loaded[Body::cells];
#pragma unroll
      for (auto& own : loaded) own = Body::load(arrived);
      if (z + 1 < end_ + lag()) request(z + 1);
      if (lag() == 0) barrier();
      const int behind = reach(2) + lag();
      if (inside_ > 0 && z >= reach(2) + behind) {
        const int centre = plane - behind + (plane < behind ? Cell::planes : 0);
        const auto cell = [&](int i) {
          return Cell{corner_, own_[i].x, own_[i].y, z - behind, centre, place_ + i * Cell::width};
        };
        if constexpr (Body::cells == 2) {
          body.consume(cell(0), loaded[0], cell(1), loaded[1], inside_ > 1);
        } else {
          body.consume(cell(0), loaded[0]);
        }
      }
      if (lag() == 1 && z < end_) barrier();
      plane = plane + 1 == Cell::planes ? 0 : plane + 1;
    }
  }

 private:
  using Cell = TileCell<Body>;
  static constexpr int rows = Body::cells * tile_height;
  static constexpr int items_per_thread = (Cell::area + block_threads - 1) / block_threads;

  struct Column {
    unsigned x, y, packed;
  };

  __device__ static constexpr int reach(int axis) {
    return axis == 0 ? Body::reach_x : axis == 1 ? Body::reach_y : Body::reach_z;
  }

  /// Half the warps consume each plane one step later, and reach the barrier after consuming it and
  /// not before. One half thus stages while the other consumes, and the two jobs keep different
  /// functional units busy.
  ONEPASS_INLINE static int lag() { return threadIdx.x >= block_threads / 2; }
  /// Unlike __syncthreads(), it may stand in two places.
  ONEPASS_INLINE static void barrier() { asm volatile("barrier.sync 0;" ::: "memory"); }

  ONEPASS_INLINE Column column(unsigned x, unsigned y) const {
    return {x, y,
            compact_ ? ColumnCell<true>::column_of(x, y) : ColumnCell<false>::column_of(x, y)};
  }

  /// Points views() at the corner of the halo, and returns whether the fields are compact.
  ONEPASS_INLINE bool point_views(const Context& context, const BlockPartition& partition,
                                  const unsigned (&extent)[3]) const {
    __syncthreads();
    bool compact = true;
    for (int field = threadIdx.x; field < Body::fields; field += block_threads) {
      FieldView view = context.view(partition.block, field);
      Word span = 0;
#pragma unroll
      for (int axis = 0; axis < 3; ++axis) {
        view.data +=
            (partition.skip[axis] + corner_.index[axis] - reach(axis)) * view.strides[axis];
        compact &= field >= Body::reads ||
                   view.strides[axis] == context.view(partition.block, 0).strides[axis];
        span += abs(view.strides[axis]) * extent[axis];
      }
      compact &= span < Word{4} << 31;
      views()[field] = view;
    }
    return __syncthreads_and(compact);
  }

  template <class As>
  ONEPASS_INLINE void request_as(unsigned z) {
    typename PrefetchBuffer<Body>::Requests requests;
#pragma unroll
    for (int item = 0; item < items_per_thread; ++item) {
      Body::load_staged(requests.of(As{staged_[item].packed, min(z, end_ - 1)}));
    }
#pragma unroll
    for (const Column& own : own_)
      Body::load(requests.of(As{own.packed, max(z, 2 * reach(2) + lag()) - reach(2) - lag()}));
    prefetched_.send(requests);
  }

  ONEPASS_INLINE void request(unsigned z) {
    compact_ ? request_as<ColumnCell<true>>(z) : request_as<ColumnCell<false>>(z);
  }

  ONEPASS_INLINE void stage(Body& body, auto& arrived, unsigned z, int plane) const {
    typename Body::StagedLoaded sources[items_per_thread];
#pragma unroll
    for (int item = 0; item < items_per_thread; ++item) sources[item] = Body::load_staged(arrived);
    // The writes come last. Next to its write, each quotient would be moved into that write's
    // branch, and would compute its own reciprocal.
    double values[items_per_thread][Body::staged];
    with_math([&](auto& math) {
#pragma unroll
      for (int item = 0; item < items_per_thread; ++item) {
        const Cell cell{corner_, staged_[item].x, staged_[item].y, z};
        body.stage(cell, sources[item], math, values[item]);
      }
    });
#pragma unroll
    for (int item = 0; item < items_per_thread; ++item) {
      const unsigned at = threadIdx.x + item * block_threads;
      if (item + 1 == items_per_thread && at >= Cell::area) break;
#pragma unroll
      for (int i = 0; i < Body::staged; ++i)
        Cell::ring(plane)[i * Cell::area + at] = values[item][i];
    }
  }

  PrefetchBuffer<Body> prefetched_;
  unsigned end_;
  int inside_;  ///< How many of the block's rows are left, from this thread's first on.
  int place_;
  bool compact_;
  Corner corner_;
  Column staged_[items_per_thread];
  Column own_[Body::cells];
};

}  // namespace onepass::detail
