#pragma once
// Runs a thread block's task from start to end. The generated source adds only a Body for each
// group, with its accumulators and its per-cell functions, load() and consume().

#include "reductions/backends/gpu/kernel/finish.cuh"
#include "reductions/backends/gpu/kernel/quick_math.cuh"
#include "reductions/backends/gpu/kernel/register_accumulators.cuh"
#include "reductions/backends/gpu/kernel/rows.cuh"
#include "reductions/backends/gpu/kernel/shared_accumulator.cuh"
#include "reductions/backends/gpu/kernel/sweep.cuh"
#include "reductions/backends/gpu/kernel/tile.cuh"

namespace onepass::detail {

/// Commits the accumulators and resets them, if the key is about to change or if `must` is set. A
/// partition orders its units so that the axes of keys change slowest.
template <class Body>
ONEPASS_INLINE void end_key(Body& body, const BlockPartition& partition, const Segment& segment,
                            unsigned next_unit, bool must) {
  constexpr Word strides[3] = {Body::key_x, Body::key_y, Body::key_z};
  Word entry = Body::shared_out ? partition.first_entry : Body::first_entry;
  bool together = true;
  bool as_warp = true;
  bool inside = true;
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) {
    if (strides[axis] == 0) continue;
    must |= next_unit % partition.divisor[axis] == 0;
    const Word index = partition.origin[axis] + partition.skip[axis] + segment.start[axis];
    const Word stride =
        Body::shared_out && strides[axis] > 1 ? partition.patch_width : strides[axis];
    entry += (Body::refined ? floor_divide(index, partition.ratio[axis]) : index) * stride;
    together &= partition.threads[axis] == 1;
    as_warp &= partition.threads[axis] == 1 || 1 << partition.shift[axis] >= warp_threads;
    inside &= segment.start[axis] < partition.cells[axis];
  }
  if (!must) return;
  if (together || (as_warp && inside)) {
    commit_together(body, entry, together);
  } else if (inside) {
    body.for_each_in_registers([&](const auto& held) { held.commit_own(body.context, entry); });
  }
  if (together) __syncthreads();
  body.for_each_in_registers([](auto& held) { held = {}; });
  if constexpr (Body::pauses) drain_shared_accumulators(body, Drain::crowded);
}

/// Puts the views of a partition's block into shared memory. The whole thread block calls it.
template <class Body>
ONEPASS_INLINE void point_views(const Context& context, const BlockPartition& partition) {
  // Prefetch the partition while the views are read.
  if (threadIdx.x < sizeof(BlockPartition) / 16) prefetch_to_l1(&partition, 16 * threadIdx.x);
  __syncthreads();
  for (int field = threadIdx.x; field < Body::fields; field += block_threads) {
    views()[field] = context.view(partition.block, field);
    advances<Body::fields>()[field] =
        views()[field].strides[partition.march] * partition.threads[partition.march];
  }
  __syncthreads();
}

/// A body over the rows of a set has its own, in rows.cuh.
template <class Body>
ONEPASS_INLINE void run(const Context& context) {
  constexpr bool keyed = Body::key_x + Body::key_y + Body::key_z > 0;
  Body body{context};
  clear_shared_accumulators<Body>();
  unsigned until_pause = tuning::first_drain_interval;

  unsigned unit = context.task.first_unit;
  unsigned left = context.task.units;
  const BlockPartition* next =
      context.at<BlockPartition>(context.arguments.partitions) + context.task.partition;
  for (; left > 0; ++next, unit = 0) {
    const BlockPartition& partition = *next;
    if constexpr (Body::staged == 0) point_views<Body>(context, partition);
    while (left > 0 && unit < partition.units) {
      const Segment segment = locate(partition, unit, Body::pauses ? min(left, until_pause) : left);
      if constexpr (Body::staged > 0) {
        TileMarch<Body>(body, partition, segment).run(body);
      } else if constexpr (Body::cells == 2) {
        march_in_pairs(body, partition, segment);
      } else {
        march(body, partition, segment);
      }
      unit += segment.steps;
      left -= segment.steps;
      if constexpr (Body::pauses) {
        if (__syncthreads_or(body.missed)) drain_shared_accumulators(body, Drain::wanted);
        until_pause = min(4 * until_pause, tuning::longest_drain_interval);
      }
      if constexpr (keyed) end_key(body, partition, segment, unit, left == 0);
    }
  }

  if (!keyed && Body::reduces) commit_together(body, 0);
  if constexpr (Body::layout.ring > Body::layout.scattered)
    drain_shared_accumulators(body, Drain::all);
}

template <class Body>
ONEPASS_INLINE void run_flat(const Context& context) {
  Body body{context};
  sweep(body);
  if (Body::reduces) commit_together(body, 0);
}

}  // namespace onepass::detail
