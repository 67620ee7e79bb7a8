// The block-wide minimum of unsigned values, many times over on a full card. Each round's values
// depend on the last round's minimum.

#include <algorithm>
#include <cub/block/block_reduce.cuh>
#include <cuda/functional>

#include "benchmarks/primitives/contest.hpp"
#include "onepass/all_reduce.cuh"

namespace onepass::bench {
namespace {

constexpr int rounds = 1000;
constexpr int all_threads = 1 << 20;

template <int Threads>
struct Onepass {
  using Scratch = typename BlockAllReduce<Threads, unsigned>::Scratch;
  __device__ explicit Onepass(Scratch& scratch) : block(scratch) {}
  __device__ unsigned operator()(unsigned value) { return block.reduce(value, ops::Min{}); }

  BlockAllReduce<Threads, unsigned> block;
};

/// Nothing is below zero, so a vote of the block on it could spare the reduction.
template <int Threads>
struct LeavingOnZero : Onepass<Threads> {
  using Onepass<Threads>::Onepass;
  __device__ unsigned operator()(unsigned value) {
    return __syncthreads_or(value == 0) ? 0 : this->block.reduce(value, ops::Min{});
  }
};

template <int Threads>
struct Tree {
  struct Scratch {
    unsigned values[Threads];
    unsigned result;
  };
  __device__ unsigned operator()(unsigned value) {
    scratch.values[threadIdx.x] = value;
    __syncthreads();
#pragma unroll
    for (int half = Threads / 2; half > 0; half /= 2) {
      if (threadIdx.x < half) {
        value = min(value, scratch.values[threadIdx.x + half]);
        (half == 1 ? scratch.result : scratch.values[threadIdx.x]) = value;
      }
      __syncthreads();
    }
    return scratch.result;
  }

  Scratch& scratch;
};

/// The barrier of the broadcast also frees CUB's storage for the next round.
template <int Threads>
struct Cub {
  using Reduce = cub::BlockReduce<unsigned, Threads>;
  struct Scratch {
    typename Reduce::TempStorage storage;
    unsigned result;
  };
  __device__ unsigned operator()(unsigned value) {
    value = Reduce(scratch.storage).Reduce(value, cuda::minimum<>{});
    if (threadIdx.x == 0) scratch.result = value;
    __syncthreads();
    return scratch.result;
  }

  Scratch& scratch;
};

__host__ __device__ unsigned next(unsigned value, unsigned least) {
  return value * 1664525U + least + 1;
}

/// Values are cut to `mask`, so a narrow one gives zeros.
template <int Threads, class Minimum>
__global__ void __launch_bounds__(Threads) minima(unsigned mask, unsigned* out) {
  __shared__ typename Minimum::Scratch scratch;
  Minimum minimum{scratch};
  auto value = static_cast<unsigned>(scramble(threadIdx.x));
#pragma unroll 4
  for (int round = 0; round < rounds; ++round) value = next(value, minimum(value & mask));
  out[blockIdx.x * Threads + threadIdx.x] = value;
}

std::vector<unsigned> serial(int threads, unsigned mask) {
  std::vector<unsigned> values;
  for (int i = 0; i < threads; ++i) values.push_back(static_cast<unsigned>(scramble(i)));
  for (int round = 0; round < rounds; ++round) {
    unsigned least = mask;
    for (const unsigned value : values) least = std::min(least, value & mask);
    for (unsigned& value : values) value = next(value, least);
  }
  for (int i = threads; i < all_threads; ++i) values.push_back(values[i - threads]);
  return values;
}

template <int Threads>
void contests() {
  const DeviceArray<unsigned> out = device_array<unsigned>(all_threads);
  const auto entrant = [&](const char* name, auto kernel, unsigned mask, double target = 0) {
    return Entrant{name, [=, &out] { kernel<<<all_threads / Threads, Threads>>>(mask, out.get()); },
                   [=, &out] { return holds(out, serial(Threads, mask)); }, target};
  };
  const std::string title = "all_reduce/" + std::to_string(Threads);
  constexpr unsigned wide = ~0U;
  contest(title, 15,
          {entrant("onepass", minima<Threads, Onepass<Threads>>, wide),
           entrant("shared_tree", minima<Threads, Tree<Threads>>, wide, 2),
           entrant("cub_and_broadcast", minima<Threads, Cub<Threads>>, wide, 1.1),
           entrant("leaving_on_zero/no_zeros", minima<Threads, LeavingOnZero<Threads>>, wide),
           entrant("leaving_on_zero/always_a_zero", minima<Threads, LeavingOnZero<Threads>>, 3)});
}

}  // namespace

void all_reduce_contests() {
  contests<128>();
  contests<256>();
  contests<512>();
  contests<1024>();
}

}  // namespace onepass::bench
