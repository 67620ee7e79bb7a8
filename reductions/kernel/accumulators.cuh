#pragma once
// A thread's accumulators. Each has add() for a cell, total() for something that merges, and a
// commit() that adds such a total to global memory.

#include "onepass/all_reduce.cuh"
#include "reductions/kernel/context.cuh"
#include "reductions/kernel/least.hpp"
#include "reductions/kernel/operations.hpp"

namespace onepass::detail {

struct ReproducibleSum : BinnedSum {
  __device__ BinnedSum total() const { return *this; }
};

/// Plain within a thread. Threads merge like reproducible sums, so timing changes no bit.
struct FastSum {
  double sum = 0;

  __device__ bool fits(double /*term*/) const { return true; }
  __device__ void admit(double /*term*/) {}
  __device__ void deposit(double term) { sum += term; }
  __device__ BinnedSum total() const {
    BinnedSum binned;
    binned.add(sum);
    return binned;
  }
};

struct LeastKey {
  Bits key;
  __device__ void merge(const LeastKey& other) { key = max(key, other.key); }
};

struct Minimum {
  double least = infinity();

  __device__ void add(double value) { least = lesser(least, value); }
  __device__ LeastKey total() const { return {key_of(least)}; }
};

struct Count {
  unsigned cells = 0;

  __device__ void add(double condition) { cells += holds(condition) ? 1 : 0; }
  __device__ void merge(const Count& other) { cells += other.cells; }
  __device__ Count total() const { return *this; }
};

struct MinimumCell {
  double least = infinity();
  Word cell = -1;

  template <class Cell>
  __device__ __forceinline__ void add(double value, const Cell& at, const Context& context) {
    if (value > least) return;
    const Word* cells = context.arguments.grid_cells;
    LeastCell best = total();
    best.merge({key_of(value), at.index(0) + cells[0] * (at.index(1) + cells[1] * at.index(2))});
    least = value_of(best.key);
    cell = best.cell;
  }
  __device__ LeastCell total() const { return {cell < 0 ? 0 : key_of(least), cell}; }
};

__device__ __noinline__ void commit(const BinnedSum sum, Bits* open, Word stride) {
  const int window = sum.window();
  atomicOr(open, Bits{1} << window);
#pragma unroll
  for (int i = 0; i < window_bins; ++i) {
    if (sum.bin(i) == 0) continue;
    Bits* halves = open + (1 + 2 * (window + 2 - i)) * stride;
    atomicAdd(halves, static_cast<Bits>(sum.bin(i) & low_half));
    atomicAdd(halves + stride, static_cast<Bits>(sum.bin(i) >> 32));
  }
}

/// These take the item's position among those of its group.
__device__ __forceinline__ void commit(const BinnedSum& sum, const Context& context, Word item) {
  const GroupTable& group = context.group();
  commit(sum, context.arguments.open_sums + group.first.items[sum_section] * open_sum_words + item,
         group.count.items[sum_section]);
}

__device__ __forceinline__ void commit(const LeastKey& least, const Context& context, Word item) {
  item += context.group().first.items[least_section];
  const Arguments& arguments = context.arguments;
  atomicMax(arguments.open_record + arguments.items.word_of(least_section, item), least.key);
}

__device__ __forceinline__ void commit(const Count& count, const Context& context, Word item) {
  atomicAdd(context.open_count(item), Bits{count.cells});
}

/// No atomic is wide enough on every GPU, so each task leaves its own.
__device__ __forceinline__ void commit(const LeastCell& least, const Context& context, Word item) {
  const GroupTable& group = context.group();
  Word* entry =
      context.arguments.partials + 2 * (group.partials + item * group.tasks + context.task.index);
  entry[0] = static_cast<Word>(least.key);
  entry[1] = least.cell;
}

__device__ __forceinline__ BinnedSum over_warp(BinnedSum sum) {
  sum.merge_over_warp();
  return sum;
}

__device__ __forceinline__ LeastKey over_warp(LeastKey least) {
  return {warp_all_reduce(least.key, ops::Max{})};
}

__device__ __forceinline__ Count over_warp(Count count) {
  return {warp_all_reduce(count.cells, ops::Sum{})};
}

__device__ __forceinline__ LeastCell over_warp(LeastCell least) {
  const auto best = warp_all_reduce(Indexed<Bits, Word>{least.key, least.cell}, ops::ArgMax{});
  return {best.value, best.index};
}

template <class Total>
__device__ __noinline__ void stash_warp_total(Total total, char* stash) {
  static_assert(sizeof(Total) <= stash_bytes);
  total = over_warp(total);
  if (threadIdx.x % warp_threads == 0) {
    *reinterpret_cast<Total*>(stash + threadIdx.x / warp_threads * stash_bytes) = total;
  }
}

/// N accumulators of one kind, each with `planes` items in the record.
template <class Accumulator, int N>
struct Bank {
  using Total = decltype(Accumulator{}.total());
  static constexpr int size = N;
  static constexpr int stash_size = N * block_warps * stash_bytes;

  Accumulator at[N > 0 ? N : 1];

  /// Adds one term each to the sums from `First` on, with one branch for all their range checks.
  template <int First, int Terms>
  __device__ __forceinline__ void add(const double (&terms)[Terms]) {
    bool all_fit = true;
#pragma unroll
    for (int i = 0; i < Terms; ++i) all_fit &= at[First + i].fits(terms[i]);
    if (__builtin_expect(!all_fit, 0)) {
#pragma unroll
      for (int i = 0; i < Terms; ++i) at[First + i].admit(terms[i]);
    }
#pragma unroll
    for (int i = 0; i < Terms; ++i) at[First + i].deposit(terms[i]);
  }

  __device__ __forceinline__ void stash(char* stash) const {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      stash_warp_total(at[i].total(), stash + i * block_warps * stash_bytes);
    }
  }

  /// After a barrier: one warp merges what all stashed.
  __device__ __forceinline__ void commit_stash(const char* stash, int warp, const Context& context,
                                               Word planes, Word plane) const {
    if (threadIdx.x / warp_threads != warp) return;
    for (int i = threadIdx.x % warp_threads; i < N; i += warp_threads) {
      const char* totals = stash + i * block_warps * stash_bytes;
      Total total = *reinterpret_cast<const Total*>(totals);
#pragma unroll 1
      for (int other = 1; other < block_warps; ++other) {
        total.merge(*reinterpret_cast<const Total*>(totals + other * stash_bytes));
      }
      commit(total, context, i * planes + plane);
    }
  }

  __device__ __forceinline__ void commit_own(const Context& context, Word planes,
                                             Word plane) const {
#pragma unroll
    for (int i = 0; i < N; ++i) commit(at[i].total(), context, i * planes + plane);
  }
};

template <class Sum, int Sums, int Minima, int Counts, int MinimumCells>
struct Accumulators {
  static constexpr int size = Sums + Minima + Counts + MinimumCells;

  Bank<Sum, Sums> sums;
  Bank<Minimum, Minima> minima;
  Bank<Count, Counts> counts;
  Bank<MinimumCell, MinimumCells> minimum_cells;

  template <class Visit>
  __device__ __forceinline__ void each_bank(Visit visit) const {
    int offset = 0;
    int number = 0;
    const auto next = [&](const auto& bank) {
      if (bank.size > 0) visit(bank, offset, number++);
      offset += bank.stash_size;
    };
    next(sums);
    next(minima);
    next(counts);
    next(minimum_cells);
  }

  /// For the whole thread block, when all its threads are in one plane. `stash` is free again
  /// after the next barrier.
  __device__ __forceinline__ void commit_together(char* stash, const Context& context, Word planes,
                                                  Word plane) const {
    each_bank([&](const auto& bank, int offset, int) { bank.stash(stash + offset); });
    __syncthreads();
    each_bank([&](const auto& bank, int offset, int warp) {
      bank.commit_stash(stash + offset, warp, context, planes, plane);
    });
  }

  __device__ __forceinline__ void commit_own(const Context& context, Word planes,
                                             Word plane) const {
    each_bank([&](const auto& bank, int, int) { bank.commit_own(context, planes, plane); });
  }
};

}  // namespace onepass::detail
