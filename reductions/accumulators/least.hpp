#pragma once

#include "reductions/accumulators/contract.hpp"

namespace onepass::detail::accumulators {

/// The least value, packed as a rank that merges by maximum. A greatest value is the least negated.
struct Least {
  static constexpr const char* noun = "extreme";
  static constexpr int words = 1, registers = 2, together = 1, slot_bytes = 8;
  static constexpr Absorbs absorbs = Absorbs::negation;
  static constexpr bool overlaps = false, graded = false;

  /// Grows as the value falls, and is greatest for NaN. No value has rank 0.
  ONEPASS_INLINE static Bits rank_of(double value) {
    if (is_nan(value)) return ~Bits{0};
    const Bits bits = bits_of(value);
    return (bits & sign_bit) != 0 ? bits : bits ^ ~sign_bit;
  }
  /// NaN for rank 0.
  ONEPASS_INLINE static double value_of(Bits rank) {
    return from_bits((rank & sign_bit) != 0 ? rank : rank ^ ~sign_bit);
  }

  ONEPASS_INLINE static void merge(Word* into, const Word* from) {
    if (static_cast<Bits>(*from) > static_cast<Bits>(*into)) *into = *from;
  }
  ONEPASS_INLINE static double value(const Word* item, double /*unused*/) {
    return value_of(*item);
  }
  ONEPASS_INLINE static Word open_words(Word items, Word /*tasks*/) { return items; }

#ifndef __CUDACC_RTC__
  ONEPASS_INLINE static void add(Word* item, const Cells& cells) {
    if (cells.count > 1 && !may_undercut(cells, value_of(*item))) return;
    const auto rank = static_cast<Word>(highest_rank(cells));
    merge(item, &rank);
  }

  ONEPASS_INLINE static Bits highest_rank(const Cells& cells) {
    const Bits flip = cells.negated ? sign_bit : 0;
    // This order of signed integers is that of the doubles, and has vector instructions.
    const auto ordered = [](Word word) {
      return word ^ static_cast<Word>(static_cast<Bits>(word >> 63U) >> 1U);
    };
    auto best = static_cast<Word>(bits_of(infinity()));
    Bits nans = 0;
    for (int i = 0; i < cells.count; ++i) {
      const Word word = ordered(static_cast<Word>(bits_of(cells.values[i]) ^ flip));
      best = word < best ? word : best;
      nans |= is_nan(cells.values[i]) ? ~Bits{0} : 0;
    }
    return nans | rank_of(from_bits(ordered(best)));
  }

  /// Quicker than highest_rank(), and false only if that could not replace `best`.
  ONEPASS_INLINE static bool may_undercut(const Cells& cells, double best) {
    if (bits_of(best) == 0) return true;  // No comparison tells -0 from +0.
    Bits doubts = 0;
    if (cells.negated) {
#pragma GCC unroll 4
      for (int i = 0; i < cells.count; ++i) doubts |= cells.values[i] <= -best ? 0 : ~Bits{0};
    } else {
#pragma GCC unroll 4
      for (int i = 0; i < cells.count; ++i) doubts |= cells.values[i] >= best ? 0 : ~Bits{0};
    }
    return doubts != 0;
  }
#else
  struct Total {
    Bits rank;

    ONEPASS_INLINE void merge(const Total& other) { rank = max(rank, other.rank); }
    ONEPASS_INLINE void merge_over_warp() { rank = warp_all_reduce(rank, ops::Max{}); }
  };
  struct Thread {
    double least = infinity();

    ONEPASS_INLINE Total total() const { return {rank_of(least)}; }
  };

  ONEPASS_INLINE static void add(Thread* at, const double (&values)[1], auto /*number*/) {
    at->least = lesser(at->least, values[0]);
  }
  ONEPASS_INLINE static void commit(Total total, const OpenItems& open, Word item) {
    atomicMax(open.words + item, total.rank);
  }
  ONEPASS_INLINE static void close(const OpenItems& open, Word* record, bool /*many*/) {
    open.move_to(record);
  }

  using Part = Bits;
  ONEPASS_INLINE static bool ignores(double /*value*/) { return false; }
  ONEPASS_INLINE static void deposit(Part* slot, int /*stride*/, int /*grade*/, double value) {
    if (rank_of(value) > *static_cast<volatile Part*>(slot)) atomicMax(slot, rank_of(value));
  }
  ONEPASS_INLINE static Total drain(Part* slot, int /*stride*/, int /*grade*/) {
    const Total total{*slot};
    *slot = 0;
    return total;
  }
#endif
};

}  // namespace onepass::detail::accumulators
