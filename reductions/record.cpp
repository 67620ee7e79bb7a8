#include "reductions/record.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace onepass::detail {
namespace {

__extension__ using Wide = __int128;
__extension__ using WideBits = unsigned __int128;

void merge_sum_words(Word* into, const Word* from) {
  const Word window = std::max(into[0], from[0]);
  const auto half = [&](const Word* item, Word bin, int which) {
    const Word source = bin - (window - item[0]);
    return source < 0 ? 0 : item[1 + 2 * source + which];
  };
  for (Word bin = window_bins - 1; bin >= 0; --bin) {
    const Word low = half(into, bin, 0) + half(from, bin, 0);
    into[2 + 2 * bin] = half(into, bin, 1) + half(from, bin, 1) + (low >> 32);
    into[1 + 2 * bin] = low & low_half;
  }
  into[0] = window;
}

/// A magnitude in 40-bit digits, most significant first: two for carries out of the top bin, the
/// three bins, and three for the fraction of a quotient.
using Digits = std::array<std::uint64_t, 8>;
constexpr int units_digit = 4;

/// Returns false if the total is negative.
bool to_digits(const std::array<Wide, window_bins>& bins, int sign, Digits& digits) {
  Wide carry = 0;
  for (int digit = units_digit; digit >= 0; --digit) {
    if (digit >= 2) carry += sign * bins[digit - 2];
    digits[digit] = static_cast<std::uint64_t>(carry) & ((1ULL << bin_width) - 1);
    carry >>= bin_width;
  }
  return carry >= 0;
}

/// Rounds to nearest, ties to even, also where the result is subnormal. `exponent` is that of the
/// last digit's unit, and `inexact` says that something lies below it.
double round_digits(const Digits& digits, int exponent, bool inexact) {
  WideBits leading = 0;
  for (const std::uint64_t digit : digits) {
    if (leading >> 64U == 0) {
      leading = leading << bin_width | digit;
    } else {
      inexact |= digit != 0;
      exponent += bin_width;
    }
  }
  if (leading == 0) return 0;
  const auto upper = static_cast<std::uint64_t>(leading >> 64U);
  const int length = 64 + static_cast<int>(std::bit_width(upper));  // There are over 64 bits.
  const int dropped = std::max(length - 53, -1074 - exponent);
  if (dropped > length) return 0;
  auto kept = static_cast<std::uint64_t>(leading >> dropped);
  const WideBits rest = leading - (WideBits{kept} << dropped);
  const WideBits half = WideBits{1} << (dropped - 1);
  if (rest > half || (rest == half && (inexact || kept % 2 == 1))) ++kept;
  return std::ldexp(static_cast<double>(kept), exponent + dropped);
}

}  // namespace

Section section_of(Gather gather) {
  switch (gather) {
    case Gather::sum:
      return sum_section;
    case Gather::least:
      return least_section;
    case Gather::least_cell:
      return least_cell_section;
    default:
      return count_section;
  }
}

void reset(std::span<Word> record, const Sections& items) {
  std::ranges::fill(record, 0);
  std::ranges::copy(items.items, record.begin());
}

void merge_sum(Word* item, const BinnedSum& sum) {
  std::array<Word, sum_words> words{sum.window()};
  for (int bin = 0; bin < window_bins; ++bin) {
    words[1 + 2 * bin] = sum.bin(bin) & low_half;
    words[2 + 2 * bin] = sum.bin(bin) >> 32;
  }
  merge_sum_words(item, words.data());
}

void merge_least(Word* item, Bits key) {
  *item = static_cast<Word>(std::max(static_cast<Bits>(*item), key));
}

void merge_least_cell(Word* item, const LeastCell& least) {
  LeastCell merged{static_cast<Bits>(item[0]), item[1]};
  merged.merge(least);
  item[0] = static_cast<Word>(merged.key);
  item[1] = merged.cell;
}

void merge_records(Word* into, const Word* from) {
  into[failure_word] |= from[failure_word];
  Word at = header_words;
  for (Word i = 0; i < from[sum_section]; ++i, at += sum_words) {
    merge_sum_words(into + at, from + at);
  }
  for (Word i = 0; i < from[least_section]; ++i, ++at) {
    merge_least(into + at, static_cast<Bits>(from[at]));
  }
  for (Word i = 0; i < from[count_section]; ++i, ++at) into[at] += from[at];
  for (Word i = 0; i < from[least_cell_section]; ++i, at += 2) {
    merge_least_cell(into + at, {static_cast<Bits>(from[at]), from[at + 1]});
  }
}

double sum_value(const Word* item, std::uint64_t divisor) {
  if (divisor == 0) return not_a_number();
  std::array<Wide, window_bins> bins{};
  for (int bin = 0; bin < window_bins; ++bin) {
    bins[bin] = Wide{item[2 + 2 * bin]} * (low_half + 1) + item[1 + 2 * bin];
  }
  if (item[0] == nonfinite_window) {
    if (bins[2] != 0 || (bins[0] != 0 && bins[1] != 0)) return not_a_number();
    return bins[0] != 0 ? infinity() : -infinity();
  }
  Digits digits{};
  const bool negative = !to_digits(bins, 1, digits);
  if (negative) to_digits(bins, -1, digits);
  WideBits remainder = 0;
  if (divisor != 1) {
    for (std::uint64_t& digit : digits) {
      remainder = remainder << bin_width | digit;
      digit = static_cast<std::uint64_t>(remainder / divisor);
      remainder -= WideBits{digit} * divisor;
    }
  }
  // The top bin's unit is 2^-39 of the window's limit, and five digits above the last.
  const int top_unit = first_window_limit + bin_width * static_cast<int>(item[0]) - 1023 - 39;
  const double magnitude = round_digits(digits, top_unit - 5 * bin_width, remainder != 0);
  return negative ? -magnitude : magnitude;
}

}  // namespace onepass::detail
