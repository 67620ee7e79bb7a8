#pragma once
// How a thread's values reach the open items of its group while its key stays the same: through
// registers.

#include "reductions/backends/gpu/kernel/context.cuh"

namespace onepass::detail {

/// Not inlined, since there is a call for each accumulator. Nothing here may depend on the lane: a
/// warp that parts in such a function stays apart, and its reductions then take ten times as long.
template <class Thread>
__device__ __noinline__ auto warp_total(Thread own) {
  auto total = own.total();
  total.merge_over_warp();
  return total;
}

template <class Kind>
__device__ __noinline__ void commit_thread(typename Kind::Thread own, OpenItems open, Word item) {
  Kind::commit(own.total(), open, item);
}

/// N accumulators of one kind in registers, each with `Entries` items. `Before` is how many the
/// group's earlier banks hold.
template <class Kind, int N, Word Entries, int Before>
struct Bank {
  using Total = typename Kind::Total;
  static constexpr int per_block = block_warps * stash_bytes;
  static_assert(sizeof(Total) <= stash_bytes);

  typename Kind::Thread at[N];

  /// One value each, for those from `First` on.
  template <int First, int Count>
  ONEPASS_INLINE void add(const double (&values)[Count], auto number) {
    Kind::add(at + First, values, number);
  }

  /// The same for two cells, of which the second counts only if `both`.
  template <int First, int Count>
  ONEPASS_INLINE void add(const double (&first)[Count], auto first_number,
                          const double (&second)[Count], auto second_number, bool both) {
    if constexpr (requires { Kind::template add_two<true>(at, first, second, both); }) {
      Kind::template add_two<Entries == 1>(at + First, first, second, both);
    } else {
      add<First>(first, first_number);
      if (both) add<First>(second, second_number);
    }
  }

  ONEPASS_INLINE void stash(char* stash) const {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      *reinterpret_cast<Total*>(stash + (Before + i) * per_block +
                                threadIdx.x / warp_threads * stash_bytes) = warp_total(at[i]);
    }
  }

  /// Merges what so many warps stashed, from the `first` on. It takes a warp.
  ONEPASS_INLINE void commit_stash(const char* stash, int first, int warps, const Context& context,
                                   Word entry) const {
#pragma unroll 1
    for (int i = threadIdx.x % warp_threads; i < N; i += warp_threads) {
      const char* totals = stash + (Before + i) * per_block + first * stash_bytes;
      Total total = *reinterpret_cast<const Total*>(totals);
#pragma unroll 1
      for (int other = 1; other < warps; ++other) {
        total.merge(*reinterpret_cast<const Total*>(totals + other * stash_bytes));
      }
      Kind::commit(total, context.open<Kind>(context.group()), i * Entries + entry);
    }
  }

  ONEPASS_INLINE void commit_own(const Context& context, Word entry) const {
    const OpenItems open = context.open<Kind>(context.group());
#pragma unroll
    for (int i = 0; i < N; ++i) commit_thread<Kind>(at[i], open, i * Entries + entry);
  }
};

/// For a whole warp whose lanes have one key and, if `as_block`, for all warps with the same. The
/// stash is then free again after the next barrier.
template <class Body>
ONEPASS_INLINE void commit_together(Body& body, Word entry, bool as_block = true) {
  char* stash = shared_memory + Body::layout.stash;
  __syncwarp();
  body.each_bank([&](const auto& bank) { bank.stash(stash); });
  as_block ? __syncthreads() : __syncwarp();
  const int warp = threadIdx.x / warp_threads;
  int turn = 0;
  body.each_bank([&](const auto& bank) {
    if (as_block && turn++ != warp) return;
    bank.commit_stash(stash, as_block ? 0 : warp, as_block ? block_warps : 1, body.context, entry);
  });
}

}  // namespace onepass::detail
