#pragma once
// The traversal for derivatives. A thread block covers a tile of a plane, and marches across the
// planes. The stencils' operands are staged: computed once for each cell, into a ring of planes in
// shared memory.
//
// In this file x runs along the tile's rows, y from row to row, and z along the march. Those are
// the sides 0, 1 and 2, and each may be any axis of the grid.

#include "reductions/backends/gpu/kernel/march.cuh"
#include "reductions/backends/gpu/kernel/prefetch_buffer.cuh"
#include "reductions/backends/gpu/kernel/quick_math.cuh"

namespace onepass::detail {

template <int X, int Y, int Z, int Width, int Rows>
struct TileAxes {
  static constexpr int width = Width, rows = Rows;

  __device__ static constexpr int axis(int side) { return side == 0 ? X : side == 1 ? Y : Z; }
  __device__ static constexpr int side(int axis) { return axis == X ? 0 : axis == Y ? 1 : 2; }
};

/// The one of three values that has a number from 0 to 2.
template <class T>
__device__ constexpr T pick(int which, T x, T y, T z) {
  return which == 0 ? x : which == 1 ? y : z;
}

template <class Body>
__device__ constexpr int reach_along(int side) {
  return pick(Body::Tile::axis(side), Body::reach_x, Body::reach_y, Body::reach_z);
}

/// A value that varies along only one axis. It is kept for each position of a segment and its halo.
struct Line {
  int axis;
  int start;  ///< After the ring's planes.
};

/// In a tile, views() have their strides in the order of the sides. They point at the corner of the
/// current segment's halo or, along a side that wraps, at the block's first cell.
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

/// The corner of the current segment's halo. Its arrays are in the order of the sides.
template <class Body>
struct Corner {
  const BlockPartition& partition;
  const int (&periods)[3];
  Word index[3];
  unsigned row[3];

  ONEPASS_INLINE int period(int side) const {
    return Body::wraps ? periods[Body::Tile::axis(side)] : 0;
  }
  /// Where a cell lies in views(), if it is this far from the corner.
  ONEPASS_INLINE unsigned in_memory(int side, unsigned distance) const {
    if (!Body::wraps) return distance;
    return wrapped((period(side) == 0 ? 0 : static_cast<int>(index[side])) + distance,
                   period(side));
  }
};

/// A cell of the current segment or its halo, counted from the Corner. Generated code calls its
/// methods with the axes of the grid.
template <class Body>
struct TileCell {
  using Tile = typename Body::Tile;
  static constexpr int width = Tile::width + 2 * reach_along<Body>(0);
  static constexpr int area = width * (Tile::rows + 2 * reach_along<Body>(1));
  /// One plane more than the stencil spans, so that one barrier a step is enough.
  static constexpr int planes = 2 * reach_along<Body>(2) + 2;

  const Corner<Body>& corner;
  unsigned x, y, z;
  int plane = 0;  ///< In the ring.
  int place = 0;  ///< In that plane.

  ONEPASS_INLINE static double* ring(int plane) {
    return reinterpret_cast<double*>(shared_memory + Body::layout.ring) +
           plane * (Body::staged * area);
  }

  ONEPASS_INLINE Word index(int axis) const {
    return corner.index[Tile::side(axis)] + pick(Tile::side(axis), x, y, z);
  }
  ONEPASS_INLINE unsigned row(int axis) const {
    return corner.row[Tile::side(axis)] + pick(Tile::side(axis), x, y, z);
  }
  ONEPASS_INLINE Word number() const {
    const Word* strides = corner.partition.number_strides;
    return corner.partition.first_number + index(0) * strides[0] + index(1) * strides[1] +
           index(2) * strides[2];
  }

  template <class T>
  ONEPASS_INLINE const T* element(int field) const {
    return reinterpret_cast<const T*>(tile_address(field, corner.in_memory(0, x),
                                                   corner.in_memory(1, y), corner.in_memory(2, z)));
  }

  template <class T>
  ONEPASS_INLINE T load(int field, int /*x*/, int /*y*/, int /*z*/) const {
    return __ldg(element<T>(field));
  }

  ONEPASS_INLINE double& on_line(int number) const {
    const Line line = Body::line(number);
    return ring(planes)[line.start + pick(Tile::side(line.axis), x, y, z)];
  }

  /// The values in the ring are numbered first, and then the lines.
  ONEPASS_INLINE double staged(int value, int di, int dj, int dk) const {
    if (value >= Body::staged) return on_line(value - Body::staged);
    const int dx = pick(Tile::axis(0), di, dj, dk), dy = pick(Tile::axis(1), di, dj, dk),
              dz = pick(Tile::axis(2), di, dj, dk);
    int at = plane + dz;
    if (dz > 0 && at >= planes) at -= planes;
    if (dz < 0 && at < 0) at += planes;
    return ring(at)[value * area + place + dy * width + dx];
  }
};

/// Marches a whole thread block over a segment. It stages plane z while it consumes the plane
/// that is one reach behind. Each thread stages `items_per_thread` cells of a plane, and consumes
/// one cell, or two that are neighbours along y.
template <class Body>
class TileMarch {
 public:
  ONEPASS_INLINE TileMarch(Body& body, const BlockPartition& partition, const Segment& segment)
      : end_(segment.steps + 2 * reach(2)), corner_{partition, body.context.arguments.periods} {
    const unsigned thread[3] = {threadIdx.x % Tile::width, threadIdx.x / Tile::width, 0};
    Word first[3];  // The tile's first cell, counted from the visited part.
#pragma unroll
    for (int side = 0; side < 3; ++side) {
      const int axis = Tile::axis(side);
      first[side] = segment.start[axis] - thread[side];
      corner_.index[side] =
          partition.origin[axis] + partition.skip[axis] + first[side] - reach(side);
      corner_.row[side] = partition.row_of_zero[axis] + corner_.index[side];
    }
    const unsigned width =
        min(partition.cells[Tile::axis(0)] - first[0], Word{Tile::width}) + 2 * reach(0);
    const unsigned height =
        min(partition.cells[Tile::axis(1)] - first[1], Word{Tile::rows}) + 2 * reach(1);
    __syncthreads();
    const unsigned extent[3] = {width, height, end_};
    if constexpr (Body::lines > 0) {
      fill_lines(extent, true, [&](const Cell& cell, auto put) { body.staging_lines(cell, put); });
      fill_lines(extent, false, [&](const Cell& cell, auto put) { body.own_lines(cell, put); });
    }
    compact_ = point_views(body.context, partition, extent);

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
  using Tile = typename Body::Tile;
  static constexpr int items_per_thread = (Cell::area + block_threads - 1) / block_threads;

  struct Column {
    unsigned x, y, packed;
  };

  __device__ static constexpr int reach(int side) { return reach_along<Body>(side); }

  /// Half the warps consume each plane one step later, and reach the barrier after consuming it and
  /// not before. One half thus stages while the other consumes, and the two jobs keep different
  /// functional units busy.
  ONEPASS_INLINE static int lag() { return threadIdx.x >= block_threads / 2; }
  /// Unlike __syncthreads(), it may stand in two places.
  ONEPASS_INLINE static void barrier() { asm volatile("barrier.sync 0;" ::: "memory"); }

  ONEPASS_INLINE Column column(unsigned x, unsigned y) const {
    const unsigned i = corner_.in_memory(0, x), j = corner_.in_memory(1, y);
    return {x, y,
            compact_ ? ColumnCell<true>::column_of(i, j) : ColumnCell<false>::column_of(i, j)};
  }

  /// The threads lie along the segment's diagonal. A cell is kept inside on each side, and one that
  /// was moved back for that writes nothing for that side.
  ONEPASS_INLINE void fill_lines(const unsigned (&extent)[3], bool with_halo, auto compute) const {
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < max(max(extent[0], extent[1]), extent[2]);
         at += block_threads) {
      const auto skipped = [&](int side) { return with_halo ? 0U : reach(side); };
      const auto last = [&](int side) { return extent[side] - 2 * skipped(side) - 1; };
      const auto position = [&](int side) { return skipped(side) + min(at, last(side)); };
      const Cell cell{corner_, position(0), position(1), position(2)};
      compute(cell, [&](int number, double value) {
        if (at <= last(Tile::side(Body::line(number).axis))) cell.on_line(number) = value;
      });
    }
  }

  /// Sets views(), and returns whether the fields are compact. It ends with a barrier.
  ONEPASS_INLINE bool point_views(const Context& context, const BlockPartition& partition,
                                  const unsigned (&extent)[3]) const {
    bool compact = true;
    for (int field = threadIdx.x; field < Body::fields; field += block_threads) {
      const FieldView& whole = context.view(partition.block, field);
      FieldView view{whole.data};
      Word span = 0;
#pragma unroll
      for (int side = 0; side < 3; ++side) {
        const int axis = Tile::axis(side), period = corner_.period(side);
        const Word stride = view.strides[side] = whole.strides[axis];
        if (period == 0) view.data += (corner_.index[side] - partition.origin[axis]) * stride;
        compact &= field >= Body::reads || stride == context.view(partition.block, 0).strides[axis];
        span += abs(stride) * (period == 0 ? extent[side] : period);
      }
      compact &= span < Word{4} << 31;
      views()[field] = view;
    }
    return __syncthreads_and(compact);
  }

  template <class As>
  ONEPASS_INLINE void request_as(unsigned z) {
    typename PrefetchBuffer<Body>::Requests requests;
    const unsigned staged_z = corner_.in_memory(2, min(z, end_ - 1));
    const unsigned own_z = corner_.in_memory(2, max(z, 2 * reach(2) + lag()) - reach(2) - lag());
#pragma unroll
    for (const Column& item : staged_) Body::load_staged(requests.of(As{item.packed, staged_z}));
#pragma unroll
    for (const Column& own : own_) Body::load(requests.of(As{own.packed, own_z}));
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
  Corner<Body> corner_;
  Column staged_[items_per_thread];
  Column own_[Body::cells];
};

}  // namespace onepass::detail
