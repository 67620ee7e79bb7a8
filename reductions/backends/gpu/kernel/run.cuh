#pragma once
// A thread block's task from start to end. The generated source adds only the bodies: for each, the
// per-cell function and the banks and tallies of accumulators.

#include "reductions/backends/gpu/kernel/bank.cuh"
#include "reductions/backends/gpu/kernel/finish.cuh"
#include "reductions/backends/gpu/kernel/quick_math.cuh"
#include "reductions/backends/gpu/kernel/sweep.cuh"
#include "reductions/backends/gpu/kernel/tally.cuh"
#include "reductions/backends/gpu/kernel/tile.cuh"

namespace onepass::detail {

/// If the key is about to change, or `must`, commits the accumulators and restarts them. The axes
/// of keys change slowest in a walk.
template <class Body>
ONEPASS_INLINE void end_key(Body& body, const Walk& walk, const Stretch& stretch,
                            unsigned next_unit, bool must) {
  constexpr Word strides[3] = {Body::key_x, Body::key_y, Body::key_z};
  Word entry = Body::first_entry;
  bool together = true;
  bool as_warp = true;
  bool inside = true;
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) {
    if (strides[axis] == 0) continue;
    must |= next_unit % walk.divisor[axis] == 0;
    const Word index = walk.origin[axis] + walk.skip[axis] + stretch.start[axis];
    entry += (Body::refined ? floor_divide(index, walk.ratio[axis]) : index) * strides[axis];
    together &= walk.brick[axis] == 1;
    as_warp &= walk.brick[axis] == 1 || 1 << walk.shift[axis] >= warp_threads;
    inside &= stretch.start[axis] < walk.cells[axis];
  }
  if (!must) return;
  if (together || (as_warp && inside)) {
    commit_together(body, entry, together);
  } else if (inside) {
    body.each_bank([&](const auto& bank) { bank.commit_own(body.context, entry); });
  }
  if (together) __syncthreads();
  body.each_bank([](auto& bank) { bank = {}; });
  if constexpr (Body::pauses) drain_tallies(body, Drain::crowded);
}

template <class Body>
ONEPASS_INLINE void point_views(const Context& context, const Walk& walk) {
  // The walk is on its way while the views are fetched.
  if (threadIdx.x < sizeof(Walk) / 16) prefetch_to_l1(&walk, 16 * threadIdx.x);
  __syncthreads();
  for (int field = threadIdx.x; field < Body::fields; field += block_threads) {
    views()[field] = context.view(walk.block, field);
    advances<Body::fields>()[field] = views()[field].strides[walk.march] * walk.brick[walk.march];
  }
  __syncthreads();
}

template <class Body>
ONEPASS_INLINE void run(const Context& context) {
  constexpr bool keyed = Body::key_x + Body::key_y + Body::key_z > 0;
  Body body{context};
  clear_tallies<Body>();
  unsigned until_pause = tuning::first_tally_pause;

  unsigned unit = context.task.first_unit;
  unsigned left = context.task.units;
  const Walk* next = context.at<Walk>(context.arguments.walks) + context.task.walk;
  for (; left > 0; ++next, unit = 0) {
    const Walk& walk = *next;
    if constexpr (Body::staged == 0) point_views<Body>(context, walk);
    while (left > 0 && unit < walk.units) {
      const Stretch stretch = locate(walk, unit, Body::pauses ? min(left, until_pause) : left);
      if constexpr (Body::staged > 0) {
        TileMarch<Body>(context, walk, stretch).run(body);
      } else if constexpr (Body::cells == 2) {
        march_in_pairs(body, walk, stretch);
      } else {
        march(body, walk, stretch);
      }
      unit += stretch.steps;
      left -= stretch.steps;
      if constexpr (Body::pauses) {
        if (__syncthreads_or(body.missed)) drain_tallies(body, Drain::wanted);
        until_pause = min(4 * until_pause, tuning::longest_tally_pause);
      }
      if constexpr (keyed) end_key(body, walk, stretch, unit, left == 0);
    }
  }

  if (!keyed && Body::reduces) commit_together(body, 0);
  if constexpr (Body::layout.ring > Body::layout.tallies) drain_tallies(body, Drain::all);
}

template <class Body>
ONEPASS_INLINE void run_flat(const Context& context) {
  Body body{context};
  sweep(body);
  if (Body::reduces) commit_together(body, 0);
}

}  // namespace onepass::detail
