#pragma once
// Loops on the host's OpenMP threads, which run in the default floating-point mode.

#include <omp.h>

#include "reductions/base/float_mode.hpp"
#include "reductions/base/portable.hpp"

namespace onepass::detail {

/// Calls `work` with each number below `count`, on a thread of its own if OpenMP grants that many.
void on_threads(int count, const auto& work) {
  if (count == 1) return work(0);
#pragma omp parallel for num_threads(count) schedule(static, 1)
  for (int i = 0; i < count; ++i) {
    const DefaultFloatMode mode;
    work(i);
  }
}

/// Calls `work(first, end)` for ranges that together make up 0 to `count`. A count below
/// `worth_threads` stays on this thread.
void in_parallel(Word count, Word worth_threads, const auto& work) {
  if (count < worth_threads) return work(0, count);
  const int parts = omp_get_max_threads();
  on_threads(parts, [&](int part) { work(count * part / parts, count * (part + 1) / parts); });
}

}  // namespace onepass::detail
