#pragma once

#include "reductions/accumulators/contract.hpp"

namespace onepass::detail::accumulators {

/// The minimum. Its item is an integer, its rank, that merges by maximum. To find a maximum, the
/// graph negates the values.
struct Least {
  static constexpr const char* noun = "extreme";
  static constexpr int words = 1, registers = 2, together = 1, slot_bytes = 8;
  static constexpr Absorbs absorbs = Absorbs::negation;
  static constexpr bool overlaps = false, graded = false;

  /// The rank grows as the value falls, and is greatest for NaN. No value has rank 0.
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
  ONEPASS_INLINE static Word partial_words(Word items, Word /*tasks*/) { return items; }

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

  /// A test that is faster than highest_rank(). It is false only if no cell can replace `best`.
  ONEPASS_INLINE static bool may_undercut(const Cells& cells, double best) {
    if (bits_of(best) == 0) return true;  // No comparison tells -0 from +0.
    return cells.negated ? any_of(cells, [=](double value) { return !(value <= -best); })
                         : any_of(cells, [=](double value) { return !(value >= best); });
  }

  /// Tests four vectors at a time, so that no comparison waits for the one before.
  ONEPASS_INLINE static bool any_of(const Cells& cells, auto test) {
    const double* values = cells.values;
    const int part = cells.count / 4;
    Bits found = 0;
    for (int i = 0; i < part; ++i) {
      bool any = test(values[i]);
      any |= test(values[i + part]);
      any |= test(values[i + 2 * part]);
      any |= test(values[i + 3 * part]);
      found |= any ? ~Bits{0} : 0;
    }
    for (int i = 4 * part; i < cells.count; ++i) found |= test(values[i]) ? 1 : 0;
    return found != 0;
  }
#else
  struct Total {
    Bits rank;

    ONEPASS_INLINE void merge(const Total& other) { rank = max(rank, other.rank); }
    ONEPASS_INLINE void merge_over_warp() {
      rank = warp_all_reduce(rank, ops::Max{}, tuning::warp_threads);
    }
  };
  struct Thread {
    double least = infinity();

    ONEPASS_INLINE Total total() const { return {rank_of(least)}; }
  };

  ONEPASS_INLINE static void add(Thread* at, const double (&values)[1], auto /*number*/) {
    at->least = lesser(at->least, values[0]);
  }
  /// Applies lesser() twice, and tests `both` at no cost. Given C++, the compiler splits `least`
  /// into halves and spends moves on joining them.
  template <bool OneKey>
  ONEPASS_INLINE static void add_two(Thread* at, const double (&first)[1],
                                     const double (&second)[1], bool both) {
    asm("{ .reg .pred less, may; .reg .b32 low, high, signs, more;"
        "setp.nan.f64 may, %1, %1;"
        "setp.lt.or.f64 less, %1, %0, may;"
        "selp.f64 %0, %1, %0, less;"
        "setp.ne.u32 may, %3, 0;"
        "setp.num.and.f64 may, %0, %0, may;"
        "setp.ltu.and.f64 less, %2, %0, may;"
        "selp.f64 %0, %2, %0, less;"
        "mov.b64 {low, signs}, %1;"
        "mov.b64 {low, more}, %2;"
        "lop3.b32 signs, signs, more, %3, 0xf8;"  // a | b & c
        "mov.b64 {low, high}, %0;"
        "lop3.b32 high, high, signs, 0x80000000, 0xf8;"
        "mov.b64 %0, {low, high}; }"
        : "+d"(at->least)
        : "d"(first[0]), "d"(second[0]), "r"(both ? 0x80000000U : 0U));
  }
  ONEPASS_INLINE static void commit(Total total, const Partials& partials, Word item) {
    atomicMax(partials.words + item, total.rank);
  }
  ONEPASS_INLINE static void finalize(const Partials& partials, Word* record, bool /*many*/) {
    partials.move_to(record);
  }

  using Part = Bits;
  ONEPASS_INLINE static bool ignores(double /*value*/) { return false; }
  ONEPASS_INLINE static void deposit(Part* slot, int /*stride*/, unsigned /*grade*/, double value) {
    if (rank_of(value) > *static_cast<volatile Part*>(slot)) atomicMax(slot, rank_of(value));
  }
  ONEPASS_INLINE static Total drain(Part* slot, int /*stride*/, unsigned /*grade*/) {
    const Total total{*slot};
    *slot = 0;
    return total;
  }
#endif
};

}  // namespace onepass::detail::accumulators
