#pragma once
// The plain traversal: each thread marches along one axis, loading ahead of its arithmetic.

#include "reductions/backends/gpu/kernel/prefetch_buffer.cuh"

namespace onepass::detail {

/// One thread's view of consecutive work units along the marching axis of a block.
struct Segment {
  Word start[3];  ///< This thread's first cell, counted from the visited part.
  int steps;      ///< The same in every thread.
  int inside;     ///< How many of this thread's steps are in the block.
};

/// The segment that starts at `unit`. It ends at the block's edge, or after `units_left` units.
ONEPASS_INLINE Segment locate(const BlockPartition& partition, unsigned unit, unsigned units_left) {
  Segment segment{};
  bool outside = false;
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) {
    const unsigned position = unit / partition.divisor[axis] % partition.positions[axis];
    const int threads = partition.threads[axis];
    segment.start[axis] = static_cast<Word>(position) * threads +
                          ((threadIdx.x >> partition.shift[axis]) & (threads - 1));
    const Word room = partition.cells[axis] - segment.start[axis];
    outside |= room <= 0;
    if (axis == partition.march) {
      segment.steps = min(units_left, partition.positions[axis] - position);
      segment.inside = segment.steps - (static_cast<Word>(segment.steps - 1) * threads >= room);
    }
  }
  if (outside) segment.inside = 0;
  return segment;
}

/// A thread's position in a march: its address in each field, and its cell's indices and number.
template <int Fields>
struct Path {
  const int (&periods)[3];
  const char* start[Fields > 0 ? Fields : 1];
  Word advance[Fields > 0 ? Fields : 1];
  Word first[3];
  unsigned row[3];
  int stride[3];
  Word number;
  Word number_stride;

  ONEPASS_INLINE Path(const Context& context, const BlockPartition& partition,
                      const Segment& segment)
      : periods(context.arguments.periods),
        number(partition.first_number),
        number_stride(partition.number_strides[partition.march] *
                      partition.threads[partition.march]) {
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] = partition.origin[axis] + partition.skip[axis] + segment.start[axis];
      row[axis] = partition.row_of_zero[axis] + first[axis];
      number += first[axis] * partition.number_strides[axis];
      stride[axis] = axis == partition.march ? partition.threads[axis] : 0;
    }
#pragma unroll
    for (int field = 0; field < Fields; ++field) {
      const FieldView& view = views()[field];
      start[field] = view.data;
#pragma unroll
      for (int axis = 0; axis < 3; ++axis) {
        start[field] += (partition.skip[axis] + segment.start[axis]) * view.strides[axis];
      }
    }
    aim();
  }

  /// Reads the advances from shared memory. A loop that does so at each step saves their registers.
  ONEPASS_INLINE void aim() {
#pragma unroll
    for (int field = 0; field < Fields; ++field) advance[field] = advances<Fields>()[field];
  }

  ONEPASS_INLINE void move(int steps) {
    number += steps * number_stride;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] += steps * stride[axis];
      row[axis] += steps * stride[axis];
    }
#pragma unroll
    for (int field = 0; field < Fields; ++field) start[field] += steps * advance[field];
  }
};

template <class Body>
struct PathCell {
  const Path<Body::fields>& path;
  int step;  ///< Steps ahead of the path's position.

  ONEPASS_INLINE Word index(int axis) const { return path.first[axis] + step * path.stride[axis]; }

  ONEPASS_INLINE unsigned row(int axis) const { return path.row[axis] + step * path.stride[axis]; }
  ONEPASS_INLINE Word number() const { return path.number + step * path.number_stride; }

  /// How far away the cell at an offset lies in memory, in cells.
  ONEPASS_INLINE int distance(int axis, int offset) const {
    if (!Body::wraps || (offset == 0 && !Body::visits_ghosts)) return offset;
    const auto own = static_cast<int>(index(axis));
    return wrapped(own + offset, path.periods[axis]) - own;
  }

  ONEPASS_INLINE const char* address(int field, int x = 0, int y = 0, int z = 0) const {
    const Word* strides = views()[field].strides;
    return path.start[field] + step * path.advance[field] + distance(0, x) * strides[0] +
           distance(1, y) * strides[1] + distance(2, z) * strides[2];
  }

  template <class T>
  ONEPASS_INLINE const T* element(int field) const {
    return reinterpret_cast<const T*>(address(field));
  }

  template <class T>
  ONEPASS_INLINE T load(int field, int x, int y, int z) const {
    return __ldg(reinterpret_cast<const T*>(address(field, x, y, z)));
  }
};

template <class Body>
ONEPASS_INLINE void prefetch_to_l2(const PathCell<Body>& cell) {
#pragma unroll
  for (int field = 0; field < Body::reads; ++field)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(cell.address(field)));
}

/// Marches over a segment. Short arithmetic is unrolled, with all of a batch's loads ahead of it.
/// Long arithmetic takes one cell at a time, while the next cell is loaded into registers and a
/// later one into the L2 cache.
template <class Body>
ONEPASS_INLINE void march(Body& body, const BlockPartition& partition, const Segment& segment) {
  using Cell = PathCell<Body>;
  constexpr int batch = Body::batch;
  using tuning::cache_lead;
  Path<Body::fields> path(body.context, partition, segment);
  int left = segment.inside;
  if constexpr (batch > 1) {
#pragma unroll 1
    for (; left >= batch; left -= batch, path.move(batch)) {
      typename Body::Loaded loaded[batch];
#pragma unroll
      for (int i = 0; i < batch; ++i) loaded[i] = Body::load(Cell{path, i});
#pragma unroll
      for (int i = 0; i < batch; ++i) body.consume(Cell{path, i}, loaded[i]);
    }
  }
  if (left == 0) return;
  typename Body::Loaded next = Body::load(Cell{path, 0});
#pragma unroll 1
  for (; left > 0; --left, path.move(1)) {
    const typename Body::Loaded current = next;
    if (left > 1) next = Body::load(Cell{path, 1});
    if (left > cache_lead) prefetch_to_l2<Body>(Cell{path, cache_lead});
    body.consume(Cell{path, 0}, current);
  }
}

/// Marches two cells at a time, while the next two are prefetched. If the count is odd, the first
/// iteration takes only one.
template <class Body>
ONEPASS_INLINE void march_in_pairs(Body& body, const BlockPartition& partition,
                                   const Segment& segment) {
  using Cell = PathCell<Body>;
  if (segment.inside == 0) return;
  Path<Body::fields> path(body.context, partition, segment);
  PrefetchBuffer<Body> prefetched;
  const auto request = [&](int first, int second, bool wanted) {
    typename PrefetchBuffer<Body>::Requests requests;
    Body::load(requests.of(Cell{path, first}));
    Body::load(requests.of(Cell{path, second}));
    prefetched.send(requests, wanted);
  };
  int back = segment.inside % 2 - 1;
  path.move(-back);
  request(0, back, true);
#pragma unroll 1
  for (int left = (segment.inside + 1) / 2; left > 0; --left, back = -1) {
    auto arrived = prefetched.wait();
    const typename Body::Loaded first = Body::load(arrived), second = Body::load(arrived);
    path.aim();
    path.move(1);
    request(1, 0, left > 1);
    // With registers to spare, a pair's arithmetic is too short to hide the wait for memory.
    if (!prefetched.copies && left > 3) {
      prefetch_to_l2<Body>(Cell{path, 4});
      prefetch_to_l2<Body>(Cell{path, 5});
    }
    path.move(1);
    body.consume(Cell{path, -2}, first, Cell{path, back - 2}, second, back != 0);
  }
}

}  // namespace onepass::detail
