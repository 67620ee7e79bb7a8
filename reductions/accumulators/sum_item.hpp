#pragma once
// A sum as a record holds it: merging two, and rounding one to a double.

#include "reductions/accumulators/binned_sum.hpp"

namespace onepass::detail {

/// A sum's item is its window, then the low 32 bits and the remaining bits of each bin. Split like
/// that, bins add up without overflow on any grid.
constexpr int sum_words = 1 + 2 * window_bins;
constexpr Word low_half = 0xffffffffLL;

struct SumItem {
  Word words[sum_words] = {};
};

ONEPASS_INLINE SumItem item_of(const BinnedSum& sum) {
  SumItem item{{sum.window()}};
  for (int bin = 0; bin < window_bins; ++bin) {
    item.words[1 + 2 * bin] = sum.bin(bin) & low_half;
    item.words[2 + 2 * bin] = sum.bin(bin) >> 32;
  }
  return item;
}

/// A copy of an item, moved to a window that is at least as high as its own.
ONEPASS_INLINE SumItem raised(const Word* item, Word window) {
  const Word rise = window - item[0];
  if (rise == 0) return {{window, item[1], item[2], item[3], item[4], item[5], item[6]}};
  if (rise == 1) return {{window, 0, 0, item[1], item[2], item[3], item[4]}};
  if (rise == 2) return {{window, 0, 0, 0, 0, item[1], item[2]}};
  return {{window}};
}

ONEPASS_INLINE void merge_sum_words(Word* into, const Word* from) {
  const Word window = into[0] > from[0] ? into[0] : from[0];
  const SumItem a = raised(into, window);
  const SumItem b = raised(from, window);
  for (int low = 1; low < sum_words; low += 2) {
    const Word both = a.words[low] + b.words[low];
    into[low] = both & low_half;
    into[low + 1] = a.words[low + 1] + b.words[low + 1] + (both >> 32);
  }
  into[0] = window;
}

ONEPASS_INLINE void merge_sum(Word* into, const BinnedSum& sum) {
  if (sum.window() != into[0]) return merge_sum_words(into, item_of(sum).words);
  for (int bin = 0; bin < window_bins; ++bin) {
    const Word both = into[1 + 2 * bin] + (sum.bin(bin) & low_half);
    into[1 + 2 * bin] = both & low_half;
    into[2 + 2 * bin] += (sum.bin(bin) >> 32) + (both >> 32);
  }
}

namespace rounding {

using Wide = __int128_t;
using WideBits = __uint128_t;

/// The word must not be 0.
ONEPASS_INLINE unsigned leading_zeros(Bits word) {
#ifdef __CUDACC_RTC__
  return __clzll(word);
#else
  return std::countl_zero(word);
#endif
}

/// A positive number: bits times 2^exponent, and a little more if it is inexact.
template <class Integer>
struct Magnitude {
  Integer bits;
  int exponent;
  bool inexact;
};

/// The leading 128 bits of upper * 2^64 + lower, which must not be 0.
ONEPASS_INLINE Magnitude<WideBits> leading_bits(WideBits upper, Bits lower) {
  int exponent = 64;
  for (; upper >> 64U == 0; exponent -= 64) {
    upper = upper << 64U | lower;
    lower = 0;
  }
  const unsigned shift = leading_zeros(static_cast<Bits>(upper >> 64U)) % 64;
  return {upper << shift | lower >> 1U >> (63 - shift), exponent - static_cast<int>(shift),
          lower << shift != 0};
}

/// The leading 63 or 64 bits of the quotient, which take one machine division.
ONEPASS_INLINE Magnitude<Bits> divided(const Magnitude<WideBits>& number, Bits divisor) {
  const unsigned shift = leading_zeros(divisor);
  const Bits full = divisor << shift;
  const auto quotient =
      static_cast<Bits>(full == sign_bit ? number.bits >> 64U : (number.bits >> 1U) / full);
  return {quotient, number.exponent + 1 + static_cast<int>(shift),
          number.inexact || WideBits{quotient} * full << 1U != number.bits};
}

/// Rounds to nearest, ties to even, also where the result is subnormal. It needs over 53 bits.
ONEPASS_INLINE double rounded(const Magnitude<Bits>& number) {
  const int surplus = 64 - 53 - static_cast<int>(leading_zeros(number.bits));
  const int below_subnormals = -1074 - number.exponent;
  const int dropped = surplus > below_subnormals ? surplus : below_subnormals;
  if (dropped > 64) return 0;
  const Bits halves = number.bits >> (dropped - 1);
  const Bits more = number.inexact || halves << (dropped - 1) != number.bits ? 1 : 0;
  const Bits kept = halves / 2 + (halves & (halves / 2 | more) & 1U);
  // The leading bit of a normal number adds the missing one to its exponent.
  const Bits result = (static_cast<Bits>(dropped - below_subnormals) << 52U) + kept;
  return result < bits_of(infinity()) ? from_bits(result) : infinity();
}

}  // namespace rounding

/// A sum divided by `divisor`, correctly rounded. NaN if the divisor is 0.
inline double sum_value(const Word* item, Bits divisor = 1) {
  using namespace rounding;
  if (divisor == 0) return not_a_number();
  Wide bins[window_bins];
  for (int bin = 0; bin < window_bins; ++bin) {
    bins[bin] = Wide{item[2 + 2 * bin]} * (low_half + 1) + item[1 + 2 * bin];
  }
  if (item[0] == nonfinite_window) {
    if (bins[2] != 0 || (bins[0] != 0 && bins[1] != 0)) return not_a_number();
    return bins[0] != 0 ? infinity() : -infinity();
  }
  // The bins' total is upper * 2^64 + lower.
  const Wide bottom = bins[2] + (static_cast<Bits>(bins[1]) << bin_width);
  const Wide upper =
      (bins[0] << (2 * bin_width - 64)) + (bins[1] >> (64 - bin_width)) + (bottom >> 64U);
  const auto lower = static_cast<Bits>(bottom);
  if (upper == 0 && lower == 0) return 0;
  Magnitude<WideBits> total =
      upper < 0 ? leading_bits(-upper - (lower != 0 ? 1 : 0), -lower) : leading_bits(upper, lower);
  // The top bin's unit is 2^-slice_bits of the window's limit, and two bins above the lowest.
  total.exponent +=
      first_window_limit + bin_width * (static_cast<int>(item[0]) - 2) - exponent_bias - slice_bits;
  const double magnitude = rounded(divided(total, divisor));
  return upper < 0 ? -magnitude : magnitude;
}

}  // namespace onepass::detail
