#pragma once
// The one pass over the series: each thread applies the sequential rule to a run of its own.

#include "reductions/primitives/trends/outline.cuh"

namespace onepass::detail::trends {

/// Finds the trends of one thread's run, without branches. It marks p2 to pk-1 as turning points,
/// and leaves the other points to its Outline.
class TrendSearch {
 public:
  static constexpr int stride = 16;

  __device__ TrendSearch(unsigned* marks, Index start) : marks_(marks), start_(start) {}

  /// Takes `stride` values, from position `at` in the run. A NaN is skipped.
  __device__ __forceinline__ void take(const double* values, int at, double threshold) {
    // A position is a bit: one for each of these values, and one each for the earlier extremes.
    constexpr unsigned earlier_high = 1U << stride;
    constexpr unsigned earlier_low = 2U << stride;
    unsigned high_bit = earlier_high;
    unsigned low_bit = earlier_low;
    unsigned turns = 0;
#pragma unroll
    for (int i = 0; i < stride; ++i) {
      const double x = values[i];
      const bool falls = may_fall_ & (high_ - x >= threshold);
      const bool rises = may_rise_ & (x - low_ >= threshold);
      if (falls) turns |= high_bit;
      if (rises) turns |= low_bit;
      if (rises | (x > high_)) high_ = x, high_bit = 1U << i;
      if (falls | (x < low_)) low_ = x, low_bit = 1U << i;
      may_fall_ = rises | (may_fall_ & !falls);
      may_rise_ = falls | (may_rise_ & !rises);
    }
    if (turns >= earlier_high) record((turns & earlier_high) != 0 ? high_at_ : low_at_, 1);
    record(at, turns % earlier_high);
    if (high_bit != earlier_high) high_at_ = at + 31 - __clz(high_bit);
    if (low_bit != earlier_low) low_at_ = at + 31 - __clz(low_bit);
  }

  __device__ Outline outline() const {
    if (high_at_ < 0) return {};
    if (first_ < 0) {
      const Index later = start_ + max(high_at_, low_at_);
      return {start_ + min(high_at_, low_at_), later, later, 0};
    }
    const Index last = start_ + (may_fall_ ? high_at_ : low_at_);
    return {start_ + first_, second_ < 0 ? last : start_ + second_, last, may_fall_ ? 1 : -1};
  }

 private:
  __device__ __forceinline__ void record(int at, unsigned turns) {
    for (; turns != 0 && second_ < 0; turns &= turns - 1) {
      const int turn = at + __ffs(turns) - 1;
      second_ = first_ < 0 ? second_ : turn;
      first_ = first_ < 0 ? turn : first_;
    }
    if (turns != 0) mark(marks_, start_ + at, turns);
  }

  unsigned* marks_;
  Index start_;
  double high_ = -HUGE_VAL;
  double low_ = HUGE_VAL;
  bool may_fall_ = true;
  bool may_rise_ = true;
  int high_at_ = -1;
  int low_at_ = -1;
  int first_ = -1;
  int second_ = -1;
};

/// A warp reads this many consecutive values of each of its threads' runs at a time.
constexpr int step = warp_lanes;
constexpr int longest_run = 1 << 20;
constexpr int blocks_on_a_multiprocessor = 6;

template <bool Ratio>
__global__ void __launch_bounds__(threads, blocks_on_a_multiprocessor)
    search_runs(Input input, int run, unsigned* marks, Outline* joined) {
  __shared__ union {
    double rows[threads][step + 1];
    JoinScratch join;
  } shared;
  const int lane = threadIdx.x % warp_lanes;
  const int first_row = threadIdx.x - lane;
  const Index warp_start = (Index{blockIdx.x} * threads + first_row) * run;
  const int warp_size =
      static_cast<int>(max(min(input.size - warp_start, Index{run} * warp_lanes), Index{0}));

  TrendSearch search(marks, warp_start + lane * run);
  for (int at = 0; at < min(run, warp_size); at += step) {
    constexpr int in_flight = Ratio ? 8 : 16;
#pragma unroll 1
    for (int row = 0; row < warp_lanes; row += in_flight) {
      double values[in_flight];
      double divisors[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const int offset = (row + i) * run + at + lane;
        values[i] = offset < warp_size ? __ldcs(input.values + warp_start + offset) : HUGE_VAL;
        if (Ratio)
          divisors[i] = offset < warp_size ? __ldcs(input.divisors + warp_start + offset) : 1;
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const double x = Ratio ? values[i] / divisors[i] : values[i];
        shared.rows[first_row + row + i][lane] = fma(x, 0.0, x);  // An infinity becomes NaN.
      }
    }
    __syncwarp();
#pragma unroll 1
    for (int i = 0; i < step; i += TrendSearch::stride) {
      search.take(shared.rows[threadIdx.x] + i, at + i, input.threshold);
    }
    __syncwarp();
  }
  __syncthreads();
  join(search.outline(), input, shared.join, marks, joined);
}

}  // namespace onepass::detail::trends
