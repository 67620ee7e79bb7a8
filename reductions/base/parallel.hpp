#pragma once
// Loops on the host's OpenMP threads, which run in the default floating-point mode.

#include <omp.h>

#include <algorithm>
#include <span>

#include "reductions/base/float_mode.hpp"
#include "reductions/base/portable.hpp"
#include "reductions/base/tuning.hpp"

namespace onepass::detail {

/// Calls `work` with each number below `count`, on a thread of its own if OpenMP grants that many.
/// The team is always whole. GCC's runtime ends the threads that a smaller one leaves out, and the
/// next whole team, which may be the host's, would have to start them again.
void on_threads(int count, const auto& work) {
  if (count == 1) return work(0);
#pragma omp parallel for schedule(static, 1)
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

/// Fills `into` with rows of `length` numbers, which start `pitch` apart.
inline void copy_rows(const double* from, Word length, Word pitch, std::span<double> into) {
  in_parallel(std::ssize(into), tuning::cells_worth_threads, [&](Word first, Word end) {
    for (Word count = 0; first < end; first += count) {
      count = std::min(length - first % length, end - first);
      std::copy_n(from + first / length * pitch + first % length, count, &into[first]);
    }
  });
}

inline void copy_numbers(std::span<const double> from, std::span<double> into) {
  if (from.size() == 1) return void(into[0] = from[0]);
  copy_rows(from.data(), std::ssize(from), 0, into.first(from.size()));
}

}  // namespace onepass::detail
