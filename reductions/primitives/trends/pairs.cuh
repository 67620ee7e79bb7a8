#pragma once
// From marked turning points to trends: each pair of consecutive marks is one. Every thread block
// takes one part of the marks.

#include "onepass/all_reduce.cuh"
#include "onepass/trends.hpp"
#include "reductions/primitives/trends/outline.cuh"

namespace onepass::detail::trends {

constexpr int part_threads = 256;
constexpr int most_parts = 1024;
/// A thread takes four words of marks at a time, and the marks are padded to whole tiles.
constexpr int thread_marks = 128;
constexpr int tile_marks = part_threads * thread_marks;

struct Marks {
  const uint4* bits;
  Index tiles;

  __device__ Index first_tile(Index part) const { return tiles * part / gridDim.x; }
  __device__ uint4 own(Index tile) const { return bits[tile * part_threads + threadIdx.x]; }
};

struct MarkCount {
  Index count = 0;
  Index last = nowhere;
};

__device__ __forceinline__ int count_of(const uint4& words) {
  return __popc(words.x) + __popc(words.y) + __popc(words.z) + __popc(words.w);
}

__device__ __forceinline__ MarkCount over_block(MarkCount counted) {
  using Reduce = BlockAllReduce<part_threads, Index, Index>;
  __shared__ Reduce::Scratch scratch;
  Reduce(scratch).reduce_each(in_place(counted.count, ops::Sum{}),
                              in_place(counted.last, ops::Max{}));
  return counted;
}

__global__ void __launch_bounds__(part_threads) count_marks(Marks marks, MarkCount* parts) {
  MarkCount counted;
  const Index end = marks.first_tile(blockIdx.x + 1);
#pragma unroll 4
  for (Index tile = marks.first_tile(blockIdx.x); tile < end; ++tile) {
    const uint4 own = marks.own(tile);
    const unsigned words[] = {own.x, own.y, own.z, own.w};
    const Index start = tile * tile_marks + threadIdx.x * thread_marks;
    counted.count += count_of(own);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (words[i] != 0) counted.last = start + 32 * i + 31 - __clz(words[i]);
    }
  }
  counted = over_block(counted);
  if (threadIdx.x == 0) parts[blockIdx.x] = counted;
}

/// Writes out[i], from point(i - 1) to point(i), for i from `first` to below `end`. A warp writes
/// its trends as consecutive words, since whole trends would touch each sector three times.
template <class Point>
__device__ __forceinline__ void write_trends(const Input& input, const Point& point, int first,
                                             int end, Trend* out) {
  constexpr int batch = 4;
  constexpr int fields = 3;
  static_assert(sizeof(Trend) == fields * sizeof(Index));
  const int lane = threadIdx.x % warp_lanes;
  for (int row = first + threadIdx.x - lane; row < end; row += batch * part_threads) {
    double changes[batch];
#pragma unroll
    for (int turn = 0; turn < batch; ++turn) {
      const int i = row + turn * part_threads + lane;
      changes[turn] = i < end ? input.at(point(i)) - input.at(point(i - 1)) : 0;
    }
#pragma unroll
    for (int turn = 0; turn < batch; ++turn) {
      const int start = row + turn * part_threads;
      if (start >= end) break;
#pragma unroll
      for (int part = 0; part < fields; ++part) {
        const int word = part * warp_lanes + lane;
        const int i = start + word / fields;
        const Index change = __double_as_longlong(from_lane(changes[turn], word / fields));
        if (i >= end) continue;
        reinterpret_cast<Index*>(out + start)[word] =
            word % fields == 2 ? change : point(i - 1 + word % fields);
      }
    }
  }
}

/// Writes the first `capacity` trends, and how many there are in all.
__global__ void __launch_bounds__(part_threads)
    pair_marks(Input input, Marks marks, const MarkCount* parts, Trend* out, Index capacity,
               Index* total) {
  constexpr int window = 8192;
  using Scan = cub::BlockScan<int, part_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage scan;
  __shared__ unsigned short listed[window];

  MarkCount before;
  for (unsigned part = threadIdx.x; part < blockIdx.x; part += part_threads) {
    before = {before.count + parts[part].count, max(before.last, parts[part].last)};
  }
  before = over_block(before);
  const Index through = before.count + parts[blockIdx.x].count;
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) *total = max(through - 1, Index{0});

  for (Index tile = marks.first_tile(blockIdx.x); before.count < min(through, capacity + 1);
       ++tile) {
    const uint4 own = marks.own(tile);
    unsigned words[] = {own.x, own.y, own.z, own.w};
    int next = 0;
    int count = 0;
    Scan(scan).ExclusiveSum(count_of(own), next, count);
    __syncthreads();
    // Listing the marks first lets neighbouring threads write neighbouring trends.
    for (int done = 0; done < count; done += window) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        for (; words[i] != 0 && next < done + window; words[i] &= words[i] - 1) {
          listed[next++ - done] = threadIdx.x * thread_marks + 32 * i + __ffs(words[i]) - 1;
        }
      }
      __syncthreads();
      const int size = min(count - done, window);
      const Index base = tile * tile_marks;
      const auto point = [&](int i) { return i < 0 ? before.last : base + listed[i]; };
      write_trends(input, point, before.count == 0 ? 1 : 0,
                   static_cast<int>(min(Index{size}, capacity + 1 - before.count)),
                   out + before.count - 1);
      before = {before.count + size, base + listed[size - 1]};
      __syncthreads();
    }
  }
}

}  // namespace onepass::detail::trends
