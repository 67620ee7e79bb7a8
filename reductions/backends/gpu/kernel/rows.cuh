#pragma once
// The traversal for the rows of a set, and the functions by which a row reads the grid.
//
// Counts change with every sample, so the host does not divide the rows among the tasks. Each task
// takes an equal share of the units that the set has now, and marches through the tiles that hold
// them. A unit has one row for each thread, and lies in one tile.

#include "reductions/backends/gpu/kernel/march.cuh"
#include "reductions/backends/gpu/kernel/register_accumulators.cuh"
#include "reductions/backends/gpu/kernel/shared_accumulator.cuh"

namespace onepass::detail {

ONEPASS_INLINE const double* metric_column(const Context& context, int column) {
  return context.at<double>(context.arguments.metrics) + column * context.arguments.metric_rows;
}

ONEPASS_INLINE const FieldView& view_in(const Context& context, int field, int block) {
  return context.arguments.views[block * context.arguments.fields + field];
}

/// In bytes.
ONEPASS_INLINE double address_in(const Context& context, int field, int axis, double block,
                                 double index) {
  if (block < 0) return 0;
  const Arguments& arguments = context.arguments;
  const auto own = static_cast<int>(block);
  return static_cast<double>(arguments.locator.distance(axis, own, index, arguments.periods[axis]) *
                             __ldg(&view_in(context, field, own).strides[axis]));
}

template <class T>
ONEPASS_INLINE double value_in(const Context& context, int field, double block, double a,
                               double b) {
  if (block < 0) return not_a_number();
  const char* data = view_in(context, field, static_cast<int>(block)).data;
  return __ldg(reinterpret_cast<const T*>(data + static_cast<Word>(a + b)));
}

/// The last tile that starts at or before a unit.
ONEPASS_INLINE int tile_of(Word unit, const RowTile* tiles, int count) {
  int low = 0;
  for (int high = count - 1; low < high;) {
    const int middle = high - (high - low) / 2;
    if (__ldg(&tiles[middle].first_unit) <= unit) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

/// Puts the columns of a tile into shared memory, as the views of a block. The whole thread block
/// calls it.
template <class Body>
ONEPASS_INLINE void point_columns(const Context& context, const ColumnPlace* places) {
  __syncthreads();
  for (int field = threadIdx.x; field < Body::fields; field += block_threads) {
    const ColumnPlace place = places[context.binding(field)];
    views()[field] = {place.data, {place.stride, 0, 0}};
    advances<Body::fields>()[field] = place.stride * block_threads;
  }
  __syncthreads();
}

template <class Body>
requires(Body::set >= 0) ONEPASS_INLINE void run(const Context& context) {
  Body body{context};
  clear_shared_accumulators<Body>();
  unsigned until_pause = tuning::first_drain_interval;

  const SetTable& set = context.arguments.sets[Body::set];
  const auto* bytes = reinterpret_cast<const char*>(context.arguments.sets);
  const int tasks = context.group().tasks;
  auto unit = static_cast<unsigned>(set.units * context.task.index / tasks);
  const auto end = static_cast<unsigned>(set.units * (context.task.index + 1) / tasks);
  const auto* tiles = reinterpret_cast<const RowTile*>(bytes + set.tiles);
  const BlockPartition partition{.threads = {block_threads, 1, 1}};
  for (int tile = tile_of(unit, tiles, set.tile_count); unit < end; ++tile) {
    const auto* places =
        reinterpret_cast<const ColumnPlace*>(bytes + set.places) + Word{tile} * set.columns;
    if (threadIdx.x < set.columns && tile + 1 < set.tile_count)
      prefetch_to_l1(places + set.columns + threadIdx.x, 0);
    const RowTile own = tiles[tile];
    point_columns<Body>(context, places);
    const Word units = (own.rows + block_threads - 1) / block_threads;
    const unsigned stop = min(end, static_cast<unsigned>(own.first_unit + units));
    while (unit < stop) {
      const int steps = Body::pauses ? min(stop - unit, until_pause) : stop - unit;
      const Word first = (unit - own.first_unit) * block_threads + threadIdx.x;
      const bool last_is_outside = first + Word{steps - 1} * block_threads >= own.rows;
      const Segment segment{{first, 0, 0}, steps, steps - (last_is_outside ? 1 : 0)};
      if constexpr (Body::cells == 2) {
        march_in_pairs(body, partition, segment);
      } else {
        march(body, partition, segment);
      }
      unit += steps;
      if constexpr (Body::pauses) {
        if (__syncthreads_or(body.missed)) drain_shared_accumulators(body, Drain::wanted);
        until_pause = min(4 * until_pause, tuning::longest_drain_interval);
      }
    }
  }

  commit_together(body, 0);
  if constexpr (Body::layout.ring > Body::layout.scattered)
    drain_shared_accumulators(body, Drain::all);
}

}  // namespace onepass::detail
