#pragma once
// Accumulators in registers, for reductions whose key stays the same while a thread marches.

#include "reductions/backends/gpu/kernel/context.cuh"

namespace onepass::detail {

/// Merges one accumulator over a warp. It is not inlined, since there is a call for each
/// accumulator. No branch here may depend on the lane: a warp that diverges in such a function does
/// not reconverge, and its reductions then take ten times as long.
template <class Thread>
__device__ __noinline__ auto warp_total(Thread own) {
  auto total = own.total();
  total.merge_over_warp();
  return total;
}

template <class Kind>
__device__ __noinline__ void commit_thread(typename Kind::Thread own, Partials partials,
                                           Word item) {
  Kind::commit(own.total(), partials, item);
}

/// A thread's N accumulators of one kind. Each belongs to a result with `Entries` items, which
/// is 0 if their number depends on the rank's patches. `Before` counts the group's register
/// accumulators of earlier kinds.
template <class Kind, int N, Word Entries, int Before>
struct RegisterAccumulators {
  using Total = typename Kind::Total;
  static constexpr int per_block = block_warps * warp_total_bytes;
  static_assert(sizeof(Total) <= warp_total_bytes);

  typename Kind::Thread at[N];

  ONEPASS_INLINE static Word entries(const Partials& partials) {
    return Entries > 0 ? Entries : partials.items / N;
  }

  /// Adds one value to each of the accumulators from `First` on.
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

  ONEPASS_INLINE void store_warp_totals(char* warp_totals) const {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      *reinterpret_cast<Total*>(warp_totals + (Before + i) * per_block +
                                threadIdx.x / warp_threads * warp_total_bytes) = warp_total(at[i]);
    }
  }

  /// Merges the stored totals of `warps` warps, from the `first` on, and commits them. One whole
  /// warp calls it.
  ONEPASS_INLINE void commit_warp_totals(const char* warp_totals, int first, int warps,
                                         const Context& context, Word entry) const {
#pragma unroll 1
    for (int i = threadIdx.x % warp_threads; i < N; i += warp_threads) {
      const char* totals = warp_totals + (Before + i) * per_block + first * warp_total_bytes;
      Total total = *reinterpret_cast<const Total*>(totals);
#pragma unroll 1
      for (int other = 1; other < warps; ++other) {
        total.merge(*reinterpret_cast<const Total*>(totals + other * warp_total_bytes));
      }
      const Partials partials = context.partials<Kind>(context.group());
      Kind::commit(total, partials, i * entries(partials) + entry);
    }
  }

  ONEPASS_INLINE void commit_own(const Context& context, Word entry) const {
    const Partials partials = context.partials<Kind>(context.group());
#pragma unroll
    for (int i = 0; i < N; ++i) commit_thread<Kind>(at[i], partials, i * entries(partials) + entry);
  }
};

/// Commits the accumulators of a warp whose lanes all have one key or, if `as_block`, of a thread
/// block whose threads do. The warp totals' shared memory may be reused after the next barrier.
template <class Body>
ONEPASS_INLINE void commit_together(Body& body, Word entry, bool as_block = true) {
  char* warp_totals = shared_memory + Body::layout.warp_totals;
  __syncwarp();
  body.for_each_in_registers([&](const auto& held) { held.store_warp_totals(warp_totals); });
  as_block ? __syncthreads() : __syncwarp();
  const int warp = threadIdx.x / warp_threads;
  int next_warp = 0;
  body.for_each_in_registers([&](const auto& held) {
    if (as_block && next_warp++ != warp) return;
    held.commit_warp_totals(warp_totals, as_block ? 0 : warp, as_block ? block_warps : 1,
                            body.context, entry);
  });
}

}  // namespace onepass::detail
