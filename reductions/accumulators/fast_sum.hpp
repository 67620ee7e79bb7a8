#pragma once

#include "reductions/accumulators/sum.hpp"

namespace onepass::detail::accumulators {

/// A sum that uses plain floating-point addition within a CPU's run or a GPU's thread. Those
/// partial sums merge as reproducible sums do, so timing changes no bit.
struct FastSum : Sum {
  static constexpr int registers = 3;
  static constexpr bool overlaps = false;

#ifndef __CUDACC_RTC__
  ONEPASS_INLINE static void add(Word* item, const Cells& cells) {
    BinnedSum sum = sequel_of(item);
    sum.add(cells.second == nullptr ? plain_sum<false>(cells) : plain_sum<true>(cells));
    merge_sum(item, sum);
  }

  template <bool Products>
  ONEPASS_INLINE static double plain_sum(const Cells& cells) {
    constexpr int lanes = 16;
    const Terms<Products> terms{cells.values, cells.second};
    double partial[lanes] = {};
    int i = 0;
    for (; i + lanes <= cells.count; i += lanes) {
      for (int lane = 0; lane < lanes; ++lane) partial[lane] += terms[i + lane];
    }
    double total = 0;
    for (; i < cells.count; ++i) total += terms[i];
    for (const double part : partial) total += part;
    return total;
  }
#else
  struct Thread {
    double sum = 0;

    ONEPASS_INLINE Total total() const {
      BinnedSum binned;
      binned.add(sum);
      return binned;
    }
  };

  template <int N>
  ONEPASS_INLINE static void add(Thread* at, const double (&terms)[N], auto /*number*/) {
#pragma unroll
    for (int i = 0; i < N; ++i) at[i].sum += terms[i];
  }
#endif
};

}  // namespace onepass::detail::accumulators
