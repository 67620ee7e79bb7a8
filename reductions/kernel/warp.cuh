#pragma once

#include "reductions/kernel/tables.hpp"

namespace onepass::detail {

/// Merges `value` over a full warp with its member merge(), which must commute. Every lane gets
/// the result.
template <class T>
__device__ __forceinline__ T merged_over_warp(T value) {
  static_assert(sizeof(T) % sizeof(int) == 0);
#pragma unroll 1
  for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
    int words[sizeof(T) / sizeof(int)];
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (int& word : words) word = __shfl_xor_sync(~0U, word, distance);
    T other;
    memcpy(&other, words, sizeof(T));
    value.merge(other);
  }
  return value;
}

}  // namespace onepass::detail
