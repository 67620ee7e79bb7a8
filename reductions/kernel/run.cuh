#pragma once
// A thread block's task from start to end. The generated source adds only the shapes: for each,
// the per-cell function and the list of accumulators.

#include "reductions/kernel/finish.cuh"
#include "reductions/kernel/quick_math.cuh"
#include "reductions/kernel/tile.cuh"

namespace onepass::detail {

template <class Shape>
__device__ __forceinline__ unsigned* shared_counts() {
  return reinterpret_cast<unsigned*>(shared_memory + Shape::layout.histograms);
}

/// Commits and restarts the accumulators of a profile, whose plane is about to change.
template <class Shape>
__device__ __forceinline__ void commit_plane(Shape& shape, const Context& context, const Walk& walk,
                                             const Stretch& stretch) {
  constexpr int axis = Shape::axis;
  const Word plane = walk.origin[axis] + stretch.start[axis];
  if (walk.brick[axis] == 1) {
    shape.totals.commit_together(shared_memory + Shape::layout.stash, context, Shape::planes,
                                 plane);
    __syncthreads();
  } else if (stretch.start[axis] < walk.cells[axis]) {
    shape.totals.commit_own(context, Shape::planes, plane);
  }
  shape.totals = {};
}

template <class Shape>
__device__ __forceinline__ void run(const Arguments& arguments, const Task& task) {
  const Context context{arguments, task};
  Shape shape{context};
  for (int i = threadIdx.x; i < Shape::histogram_counts; i += block_threads) {
    shared_counts<Shape>()[i] = 0;
  }

  unsigned unit = task.first_unit;
  unsigned left = task.units;
  for (const Walk* next = arguments.walks + task.walk; left > 0; ++next, unit = 0) {
    const Walk& walk = *next;
    if constexpr (Shape::staged == 0) {
      // The walk is on its way while the views are fetched.
      if (threadIdx.x < sizeof(Walk) / 16)
        prefetch_to_l1(reinterpret_cast<const char*>(next) + 16 * threadIdx.x);
      __syncthreads();
      for (int field = threadIdx.x; field < Shape::fields; field += block_threads) {
        views()[field] = arguments.views[walk.block * arguments.fields + context.binding(field)];
      }
      __syncthreads();
    }
    while (left > 0 && unit < walk.units) {
      const Stretch stretch = locate(walk, unit, left);
      if constexpr (Shape::staged == 0) {
        march(shape, walk, stretch);
      } else {
        march_tile(shape, context, walk, stretch);
      }
      unit += stretch.steps;
      left -= stretch.steps;
      if constexpr (Shape::axis >= 0) {
        // A profile's axis changes slowest in its walks.
        if (left == 0 || unit % walk.divisor[Shape::axis] == 0) {
          commit_plane(shape, context, walk, stretch);
        }
      }
    }
  }

  if constexpr (Shape::axis < 0) {
    shape.totals.commit_together(shared_memory + Shape::layout.stash, context, 1, 0);
    for (int i = threadIdx.x; i < Shape::histogram_counts; i += block_threads) {
      const Bits count = shared_counts<Shape>()[i];
      if (count != 0) atomicAdd(context.open_count(shape.totals.counts.size + i), count);
    }
  }
}

}  // namespace onepass::detail
