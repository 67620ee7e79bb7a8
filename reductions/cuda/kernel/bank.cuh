#pragma once
// How a thread's values reach the open items of its group while its key stays the same: through
// registers.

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

template <class Kind>
__device__ __noinline__ void commit_warp_total(typename Kind::Total total, OpenItems open,
                                               Word item) {
  total.merge_over_warp();
  if (threadIdx.x % warp_threads == 0) Kind::commit(total, open, item);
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

  /// With `as_warp`, all lanes have this entry and call it together.
  ONEPASS_INLINE void commit_own(const Context& context, Word entry, bool as_warp) const {
    const OpenItems open = context.open<Kind>(context.group());
#pragma unroll
    for (int i = 0; i < N; ++i) {
      as_warp ? commit_warp_total<Kind>(at[i].total(), open, i * Entries + entry)
              : Kind::commit(at[i].total(), open, i * Entries + entry);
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

}  // namespace onepass::detail
