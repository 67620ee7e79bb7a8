#pragma once

#include "reductions/accumulators/contract.hpp"

namespace onepass::detail::accumulators {

/// The sum of whole numbers, from 0 to 2^53. It is exact in one word, where a Sum takes seven, and
/// serves the tables of a weighted quantile. Any other value counts as 0.
struct WholeSum {
  static constexpr const char* noun = "sum";
  static constexpr int words = 1, registers = 2, together = 1, slot_bytes = 8;
  static constexpr Absorbs absorbs = Absorbs::nothing;
  static constexpr bool overlaps = false, graded = false;

  ONEPASS_INLINE static bool ignores(double value) { return !(value > 0 && value <= 0x1p53); }
  ONEPASS_INLINE static Bits term(double value) {
    return ignores(value) ? 0 : static_cast<Bits>(static_cast<Word>(value));
  }

  ONEPASS_INLINE static void merge(Word* into, const Word* from) {
    *into = static_cast<Word>(static_cast<Bits>(*into) + static_cast<Bits>(*from));
  }
  ONEPASS_INLINE static double value(const Word* item, double /*unused*/) {
    return static_cast<double>(*item);
  }
  ONEPASS_INLINE static Word partial_words(Word items, Word /*tasks*/) { return items; }

#ifndef __CUDACC_RTC__
  ONEPASS_INLINE static void add(Word* item, const Cells& cells) {
    auto total = static_cast<Bits>(*item);
    for (int i = 0; i < cells.count; ++i) total += term(cells.values[i]);
    *item = static_cast<Word>(total);
  }
#else
  struct Total {
    Bits sum = 0;

    ONEPASS_INLINE Total total() const { return *this; }
    ONEPASS_INLINE void merge(const Total& other) { sum += other.sum; }
    ONEPASS_INLINE void merge_over_warp() {
      sum = warp_all_reduce(sum, ops::Sum{}, tuning::warp_threads);
    }
  };
  using Thread = Total;

  ONEPASS_INLINE static void add(Thread* at, const double (&values)[1], auto /*number*/) {
    at->sum += term(values[0]);
  }
  ONEPASS_INLINE static void commit(Total total, const Partials& partials, Word item) {
    if (total.sum != 0) atomicAdd(partials.words + item, total.sum);
  }
  ONEPASS_INLINE static void finalize(const Partials& partials, Word* record, bool /*many*/) {
    partials.move_to(record);
  }

  /// Shared memory adds 32 bits atomically in hardware, and 64 only in a loop. So a slot is two
  /// halves, and whoever overflows the lower one carries into the upper.
  using Part = unsigned;
  ONEPASS_INLINE static void deposit(Part* slot, int stride, unsigned /*grade*/, double value) {
    const Bits whole = term(value);
    const auto low = static_cast<unsigned>(whole);
    const unsigned high = static_cast<unsigned>(whole >> 32U) + (atomicAdd(slot, low) > ~low);
    if (high != 0) atomicAdd(slot + stride, high);
  }
  ONEPASS_INLINE static Total drain(Part* slot, int stride, unsigned /*grade*/) {
    const Total total{Bits{slot[stride]} << 32U | slot[0]};
    slot[0] = slot[stride] = 0;
    return total;
  }
#endif
};

}  // namespace onepass::detail::accumulators
