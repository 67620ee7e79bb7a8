#pragma once
// How a thread's values reach the open items of its group: through registers while its key stays
// the same, or else cell by cell.

#include "reductions/cuda/kernel/context.cuh"

namespace onepass::detail {

template <class Total>
__device__ __noinline__ void stash_warp_total(Total total, char* stash) {
  static_assert(sizeof(Total) <= stash_bytes);
  total.merge_over_warp();
  if (threadIdx.x % warp_threads == 0) {
    *reinterpret_cast<Total*>(stash + threadIdx.x / warp_threads * stash_bytes) = total;
  }
}

/// N accumulators of one kind in registers, each with `Entries` items. `Before` is how many the
/// group's earlier banks hold.
template <class Kind, int N, Word Entries, int Before>
struct Bank {
  using Total = typename Kind::Total;
  static constexpr int per_block = block_warps * stash_bytes;

  typename Kind::Thread at[N];

  /// One value each, for those from `First` on.
  template <int First, int Count>
  ONEPASS_INLINE void add(const double (&values)[Count], auto number) {
    Kind::add(at + First, values, number);
  }

  ONEPASS_INLINE void stash(char* stash) const {
#pragma unroll
    for (int i = 0; i < N; ++i) stash_warp_total(at[i].total(), stash + (Before + i) * per_block);
  }

  /// After a barrier: one warp merges what all stashed.
  ONEPASS_INLINE void commit_stash(const char* stash, const Context& context, Word entry) const {
    if (threadIdx.x / warp_threads != static_cast<int>(number_of<Kind>) % block_warps) return;
    for (int i = threadIdx.x % warp_threads; i < N; i += warp_threads) {
      const char* totals = stash + (Before + i) * per_block;
      Total total = *reinterpret_cast<const Total*>(totals);
#pragma unroll 1
      for (int other = 1; other < block_warps; ++other) {
        total.merge(*reinterpret_cast<const Total*>(totals + other * stash_bytes));
      }
      Kind::commit(total, context.open<Kind>(context.group()), i * Entries + entry);
    }
  }

  ONEPASS_INLINE void commit_own(const Context& context, Word entry) const {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      Kind::commit(at[i].total(), context.open<Kind>(context.group()), i * Entries + entry);
    }
  }
};

/// For the whole thread block, when all its threads have one key. The stash is free again after the
/// next barrier.
template <class Body>
ONEPASS_INLINE void commit_together(Body& body, Word entry) {
  char* stash = shared_memory + Body::layout.stash;
  body.each_bank([&](const auto& bank) { bank.stash(stash); });
  __syncthreads();
  body.each_bank([&](const auto& bank) { bank.commit_stash(stash, body.context, entry); });
}

template <class Kind>
ONEPASS_INLINE void scatter(const Context& context, Word item, double value) {
  typename Kind::Thread one;
  Kind::add(&one, {value}, [] { return Word{0}; });
  Kind::commit(one.total(), context.open<Kind>(context.group()), item);
}

/// Scattered counts wait here, if they are few enough.
template <class Body>
ONEPASS_INLINE unsigned* shared_counts() {
  return reinterpret_cast<unsigned*>(shared_memory + Body::layout.counts);
}

}  // namespace onepass::detail
