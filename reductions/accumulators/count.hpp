#pragma once

#include "reductions/accumulators/contract.hpp"

namespace onepass::detail::accumulators {

/// Counts the values that are true as conditions.
struct Count {
  static constexpr const char* noun = "count";
  static constexpr int words = 1, registers = 2, together = 1, slot_bytes = 4;
  static constexpr Absorbs absorbs = Absorbs::nothing;
  static constexpr bool overlaps = false, graded = false;

  ONEPASS_INLINE static void merge(Word* into, const Word* from) { *into += *from; }
  ONEPASS_INLINE static double value(const Word* item, double /*unused*/) {
    return static_cast<double>(*item);
  }
  ONEPASS_INLINE static Word partial_words(Word items, Word /*tasks*/) { return items; }

#ifndef __CUDACC_RTC__
  ONEPASS_INLINE static void add(Word* item, const Cells& cells) {
    Word total = 0;
    for (int i = 0; i < cells.count; ++i) total += holds(cells.values[i]) ? 1 : 0;
    *item += total;
  }
#else
  struct Total {
    unsigned cells = 0;

    ONEPASS_INLINE Total total() const { return *this; }
    ONEPASS_INLINE void merge(const Total& other) { cells += other.cells; }
    ONEPASS_INLINE void merge_over_warp() {
      cells = warp_all_reduce(cells, ops::Sum{}, tuning::warp_threads);
    }
  };
  using Thread = Total;

  ONEPASS_INLINE static void add(Thread* at, const double (&values)[1], auto /*number*/) {
    at->cells += holds(values[0]) ? 1 : 0;
  }
  ONEPASS_INLINE static void commit(Total total, const Partials& partials, Word item) {
    if (total.cells != 0) atomicAdd(partials.words + item, Bits{total.cells});
  }
  ONEPASS_INLINE static void finalize(const Partials& partials, Word* record, bool /*many*/) {
    partials.move_to(record);
  }

  using Part = unsigned;
  ONEPASS_INLINE static bool ignores(double value) { return !holds(value); }
  ONEPASS_INLINE static void deposit(Part* slot, int /*stride*/, unsigned /*grade*/,
                                     double /*value*/) {
    atomicAdd(slot, 1);
  }
  ONEPASS_INLINE static Total drain(Part* slot, int /*stride*/, unsigned /*grade*/) {
    const Total total{*slot};
    *slot = 0;
    return total;
  }
#endif
};

}  // namespace onepass::detail::accumulators
