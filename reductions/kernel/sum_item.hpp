#pragma once
// A sum as a record holds it: merging two, and rounding one to a double.

#include "reductions/kernel/binned_sum.hpp"

namespace onepass::detail {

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

inline void merge_sum_words(Word* into, const Word* from) {
  const Word window = into[0] > from[0] ? into[0] : from[0];
  const auto half = [&](const Word* item, int bin, int which) {
    // A search, since a computed index would move a GPU's item out of its registers.
    Word found = 0;
    for (int source = 0; source < window_bins; ++source) {
      if (bin - source == window - item[0]) found = item[1 + 2 * source + which];
    }
    return found;
  };
  for (int bin = window_bins - 1; bin >= 0; --bin) {
    const Word low = half(into, bin, 0) + half(from, bin, 0);
    into[2 + 2 * bin] = half(into, bin, 1) + half(from, bin, 1) + (low >> 32);
    into[1 + 2 * bin] = low & low_half;
  }
  into[0] = window;
}

namespace rounding {

using Wide = __int128_t;
using WideBits = __uint128_t;

inline int bit_length(WideBits x) {
  const auto upper = static_cast<Bits>(x >> 64U);
  const Bits word = upper != 0 ? upper : static_cast<Bits>(x);
#ifdef __CUDACC_RTC__
  return (upper != 0 ? 128 : 64) - __clzll(word);
#else
  return (upper != 0 ? 128 : 64) - std::countl_zero(word);
#endif
}

/// A positive number: bits times 2^exponent, and a little more if it is inexact.
struct Magnitude {
  WideBits bits = 0;
  int exponent = 0;
  bool inexact = false;
};

/// The leading 127 bits of the bins' total times `sign`, which must not be negative.
inline Magnitude leading_bits(const Wide* bins, int sign) {
  constexpr Wide digit = (Wide{1} << bin_width) - 1;
  const Wide bottom = sign * bins[2];
  const Wide middle = sign * bins[1] + (bottom >> bin_width);
  const Wide top = sign * bins[0] + (middle >> bin_width);
  const WideBits low = (middle & digit) << bin_width | (bottom & digit);
  const int excess = (top == 0 ? bit_length(low) : bit_length(top) + 2 * bin_width) - 127;
  if (top == 0) return {low << -excess, excess};
  const WideBits high = static_cast<WideBits>(top) << (2 * bin_width - excess);
  if (excess <= 0) return {high | low << -excess, excess};
  return {high | low >> excess, excess, low >> excess << excess != low};
}

/// Rounds to nearest, ties to even, also where the result is subnormal. It needs over 53 bits.
inline double rounded(const Magnitude& number) {
  const int length = bit_length(number.bits);
  const int below_subnormals = -1074 - number.exponent;
  const int dropped = length - 53 > below_subnormals ? length - 53 : below_subnormals;
  if (length == 0 || dropped > length) return 0;
  auto kept = static_cast<Bits>(number.bits >> dropped);
  const WideBits rest = number.bits - (WideBits{kept} << dropped);
  const WideBits half = WideBits{1} << (dropped - 1);
  if (rest > half || (rest == half && (number.inexact || kept % 2 == 1))) ++kept;
  return ::ldexp(static_cast<double>(kept), number.exponent + dropped);
}

}  // namespace rounding

/// A sum divided by `divisor`, correctly rounded. NaN if the divisor is 0.
inline double sum_value(const Word* item, Bits divisor = 1) {
  using rounding::Wide;
  if (divisor == 0) return not_a_number();
  Wide bins[window_bins];
  for (int bin = 0; bin < window_bins; ++bin) {
    bins[bin] = Wide{item[2 + 2 * bin]} * (low_half + 1) + item[1 + 2 * bin];
  }
  if (item[0] == nonfinite_window) {
    if (bins[2] != 0 || (bins[0] != 0 && bins[1] != 0)) return not_a_number();
    return bins[0] != 0 ? infinity() : -infinity();
  }
  const bool negative = bins[0] + ((bins[1] + (bins[2] >> bin_width)) >> bin_width) < 0;
  rounding::Magnitude number = rounding::leading_bits(bins, negative ? -1 : 1);
  if (divisor != 1) {
    const rounding::WideBits quotient = number.bits / divisor;
    number.inexact |= quotient * divisor != number.bits;
    number.bits = quotient;
  }
  // The top bin's unit is 2^-39 of the window's limit, and two bins above the lowest.
  number.exponent += first_window_limit + bin_width * (static_cast<int>(item[0]) - 2) - 1023 - 39;
  return negative ? -rounding::rounded(number) : rounding::rounded(number);
}

}  // namespace onepass::detail
