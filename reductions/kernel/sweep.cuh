#pragma once
// One pass of a lazy chain. The generated source adds the work on an element, and what the last
// thread block makes of the totals.

#include "onepass/all_reduce.cuh"
#include "reductions/kernel/operations.hpp"
#include "reductions/kernel/stored.hpp"
#include "reductions/kernel/sum_item.hpp"
#include "reductions/kernel/sweep.hpp"

namespace onepass::detail::sweeps {

using Block = BlockAllReduce<sweep_threads, SumItem, SumItem>;

/// Each accumulator is a thread's total, which merges with another's and over the block.
struct Sum {
  SumItem item;

  __device__ void merge(const Sum& other) { merge_sum_words(item.words, other.item.words); }
  __device__ void merge_over(Block& block) {
    Sum aligned;
    aligned.item.words[0] = block.reduce(static_cast<int>(item.words[0]), ops::Max{});
    merge(aligned);
    const auto half = [&](int i) { return in_place(item.words[i], ops::Sum{}); };
    block.reduce_each(half(1), half(2), half(3), half(4), half(5), half(6));
  }
  __device__ __noinline__ double over(double divisor) const {
    return sum_value(item.words, static_cast<Bits>(divisor));
  }
  __device__ double result() const { return over(1); }
};

struct Least {
  double least = infinity();

  __device__ void add(double value) { least = lesser(least, value); }
  __device__ void merge(const Least& other) { add(other.least); }
  __device__ void merge_over(Block& block) { least = block.reduce(least, ops::Min{}); }
  __device__ double result() const { return least; }
};

struct Count {
  Word count = 0;

  __device__ void add(double condition) { count += holds(condition) ? 1 : 0; }
  __device__ void merge(const Count& other) { count += other.count; }
  __device__ void merge_over(Block& block) { count = block.reduce(count, ops::Sum{}); }
  __device__ double result() const { return static_cast<double>(count); }
};

struct LeastAt {
  static constexpr Bits nowhere = ~Bits{0};
  Indexed<double, Bits> least{infinity(), nowhere};

  __device__ void add(double value, Bits index) {
    if (!(value > least.value)) least = ops::ArgMin{}(least, {value, index});
  }
  __device__ void merge(const LeastAt& other) { add(other.least.value, other.least.index); }
  __device__ void merge_over(Block& block) { least = block.reduce(least, ops::ArgMin{}); }
  __device__ double result() const { return least.index == nowhere ? not_a_number() : least.value; }
  __device__ double location() const { return static_cast<double>(static_cast<Word>(least.index)); }
};

template <class Total>
__device__ __noinline__ Total over_block(Total total) {
  __shared__ Block::Scratch scratch;
  Block block(scratch);
  total.merge_over(block);
  return total;
}

template <class Total>
__device__ __forceinline__ Total* partials(const SweepArguments& arguments, int accumulator) {
  static_assert(sizeof(Total) <= partial_bytes);
  return reinterpret_cast<Total*>(arguments.partials +
                                  Word{accumulator} * gridDim.x * partial_bytes);
}

template <class Total>
__device__ __forceinline__ void leave(Total total, const SweepArguments& arguments,
                                      int accumulator) {
  total = over_block(total);
  if (threadIdx.x == 0) partials<Total>(arguments, accumulator)[blockIdx.x] = total;
}

/// True in the thread block that is last to have left its totals.
__device__ __forceinline__ bool is_last(const SweepArguments& arguments) {
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(arguments.finished, gridDim.x - 1) == gridDim.x - 1;  // It wraps to 0.
    __threadfence();
  }
  return __syncthreads_or(last);
}

template <class Total>
__device__ __noinline__ Total collect(const Total* totals) {
  constexpr int words = sizeof(Total) / sizeof(Word);
  Total total;
#pragma unroll 4
  for (unsigned block = threadIdx.x; block < gridDim.x; block += sweep_threads) {
    Word read[words];
#pragma unroll
    for (int i = 0; i < words; ++i)
      read[i] = __ldcg(reinterpret_cast<const Word*>(totals + block) + i);
    Total other;
    memcpy(&other, read, sizeof(Total));
    total.merge(other);
  }
  return over_block(total);
}

/// Stores may go to arrays that are being read, but only to the element that was.
template <class Body>
__device__ __forceinline__ void sweep(Body& body, const SweepArguments& arguments) {
  constexpr int batch = Body::batch;
  constexpr Word tile = batch * sweep_threads;
#pragma unroll 1
  for (Word start = blockIdx.x * tile; start < arguments.length; start += gridDim.x * tile) {
    const Word first = start + threadIdx.x;
    if (batch > 1 && start + tile <= arguments.length) {
      typename Body::Loaded loaded[batch];
#pragma unroll
      for (int i = 0; i < batch; ++i) loaded[i] = body.load(first + i * sweep_threads);
#pragma unroll
      for (int i = 0; i < batch; ++i) body.fold(first + i * sweep_threads, loaded[i]);
    } else {
      const Word end = min(start + tile, arguments.length);
#pragma unroll 1
      for (Word i = first; i < end; i += sweep_threads) body.fold(i, body.load(i));
    }
  }
}

}  // namespace onepass::detail::sweeps
