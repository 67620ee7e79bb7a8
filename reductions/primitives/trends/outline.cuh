#pragma once
// Joins the trends of neighbouring segments of a series.
//
// Search a segment as if it were the whole series, and call the ends of its trends p0, p1 ... pk.
// Whatever surrounds it, p1 to pk-1 are turning points of the whole, and no value but p0 and pk can
// become one. A segment with no trends offers only its two extremes. Rounded subtraction never
// reverses an order, so this holds in floating point too.

#include <cub/block/block_scan.cuh>

#include "onepass/reduce_by_key.cuh"

namespace onepass::detail::trends {

using Index = long long;
constexpr Index nowhere = -1;
constexpr int threads = 128;

struct Input {
  const double* values;
  const double* divisors;
  Index size;
  double threshold;

  __device__ double at(Index i) const {
    return divisors == nullptr ? __ldg(values + i) : __ldg(values + i) / __ldg(divisors + i);
  }
  __device__ double operator[](Index i) const { return i == nowhere ? nan("") : at(i); }
};

/// The indices of p0, p1 and pk in a segment. If it has no trends, those of its two extremes in
/// order, with the later one repeated.
struct Outline {
  Index first = nowhere;
  Index second = nowhere;
  Index last = nowhere;
  int direction = 0;  ///< Of the last trend: 1, -1, or 0 if there is none.
};

/// The values at an outline's points, which alone decide the direction of what follows.
struct Course {
  double first;
  double second;
  double last;
  int direction;
  int turned;  ///< Whether there is more than one trend.

  __device__ void follow(double x, double threshold) {
    if (isnan(x)) return;
    if (isnan(first)) first = last = x;
    if (direction == 0) {
      const double low = fmin(first, last);
      const double high = fmax(first, last);
      if (x > high || x < low) {
        first = x > high ? low : high;
        last = x;
      }
      if (fabs(last - first) >= threshold) direction = last > first ? 1 : -1;
    } else if (const double back = direction * (last - x); back < 0) {
      last = x;
    } else if (back >= threshold) {
      last = x;
      direction = -direction;
      turned = 1;
    }
    if (turned == 0) second = last;
  }
};

struct JoinCourses {
  double threshold;

  __device__ Course operator()(Course a, const Course& b) const {
    a.follow(b.first, threshold);
    a.follow(b.second, threshold);
    return b.turned == 0 ? a : Course{a.first, a.second, b.last, b.direction, 1};
  }
};

/// A point that may end its trend. Its height is its value times the trend's direction.
struct Candidate {
  double height;
  Index index;
};

struct Highest {
  __device__ Candidate operator()(const Candidate& a, const Candidate& b) const {
    return b.height > a.height ? b : a;
  }
};

/// `marks` has a bit for each value, set at the turning points.
__device__ __forceinline__ void mark(unsigned* marks, Index at, unsigned bits = 1) {
  atomicOr(marks + (at >> 5), bits << (at & 31));
}

/// An outline's three points, and a stand-in for the trends between the second and the last.
constexpr int outline_items = 4;
using CourseScan = cub::BlockScan<Course, threads, cub::BLOCK_SCAN_WARP_SCANS>;
using ByDirection = BlockReduceByKey<threads, outline_items, Candidate, int>;

struct JoinScratch {
  CourseScan::TempStorage scan;
  ByDirection::Scratch by_direction;
};

/// Joins the outlines of the block's threads into `joined[blockIdx.x]`, and marks the turning
/// points that this settles. A scan gives each point the direction that the series has there, and
/// reducing by that key leaves the extreme of each trend. A grid of one block has the whole series.
__device__ __forceinline__ void join(const Outline& own, const Input& input, JoinScratch& scratch,
                                     unsigned* marks, Outline* joined) {
  const Course mine{input[own.first], input[own.second], input[own.last], own.direction,
                    own.second != own.last};
  Course course;
  Course whole;
  CourseScan(scratch.scan)
      .ExclusiveScan(mine, course, Course{nan(""), nan(""), nan(""), 0, 0},
                     JoinCourses{input.threshold}, whole);

  // Until the first trend shows, the series counts as moving the other way, towards p0. With no
  // trend at all, the move from one extreme to the other stands in for the first.
  const int opening = whole.second > whole.first ? 1 : -1;
  const auto direction_after = [&](double x) {
    course.follow(x, input.threshold);
    if (course.direction != 0) return course.direction;
    const bool arrived = course.first == whole.first && course.last == whole.second;
    return arrived && whole.first != whole.second ? opening : -opening;
  };
  int keys[outline_items];
  keys[0] = direction_after(mine.first);
  keys[1] = direction_after(mine.second);
  keys[2] = mine.turned != 0 ? -own.direction : keys[1];
  keys[3] = mine.turned != 0 ? own.direction : keys[1];
  const auto candidate = [](int key, double x, Index index) {
    return Candidate{index == nowhere ? -HUGE_VAL : key * x, index};
  };
  Candidate points[outline_items] = {
      candidate(keys[0], mine.first, own.first), candidate(keys[1], mine.second, own.second),
      candidate(keys[2], 0, nowhere), candidate(keys[3], mine.last, own.last)};
  const int count = ByDirection(scratch.by_direction).by_key(keys, points, Highest{});

  const bool ends_settled = gridDim.x == 1 && whole.direction != 0;
  Outline& out = joined[blockIdx.x];
#pragma unroll
  for (int i = 0; i < outline_items; ++i) {
    const int item = static_cast<int>(threadIdx.x) * outline_items + i;
    const Index index = points[i].index;
    const bool settled = ends_settled || (item > 0 && item < count - 1);
    if (item < count && settled && index != nowhere) mark(marks, index);
    if (item == 0) out.first = index;
    if (item == min(1, count - 1)) out.second = index;
    if (item == count - 1) out.last = index;
  }
  if (threadIdx.x == 0) out.direction = whole.direction;
}

__global__ void __launch_bounds__(threads)
    join_outlines(Input input, const Outline* outlines, Index count, unsigned* marks,
                  Outline* joined) {
  __shared__ JoinScratch scratch;
  const Index i = Index{blockIdx.x} * threads + threadIdx.x;
  join(i < count ? outlines[i] : Outline{}, input, scratch, marks, joined);
}

}  // namespace onepass::detail::trends
