#include "reductions/record.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>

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

int bit_length(WideBits x) {
  const auto upper = static_cast<std::uint64_t>(x >> 64U);
  return static_cast<int>(upper != 0 ? 64 + std::bit_width(upper)
                                     : std::bit_width(static_cast<std::uint64_t>(x)));
}

/// A positive number: bits times 2^exponent, and a little more if it is inexact.
struct Magnitude {
  WideBits bits = 0;
  int exponent = 0;
  bool inexact = false;
};

/// The leading 127 bits of the bins' total times `sign`, or nothing if that is negative.
std::optional<Magnitude> leading_bits(const std::array<Wide, window_bins>& bins, int sign) {
  constexpr Wide digit = (Wide{1} << bin_width) - 1;
  const Wide bottom = sign * bins[2];
  const Wide middle = sign * bins[1] + (bottom >> bin_width);
  const Wide top = sign * bins[0] + (middle >> bin_width);
  if (top < 0) return std::nullopt;
  const WideBits low = (middle & digit) << bin_width | (bottom & digit);
  const int excess = (top == 0 ? bit_length(low) : bit_length(top) + 2 * bin_width) - 127;
  if (top == 0) return Magnitude{low << -excess, excess};
  const WideBits high = static_cast<WideBits>(top) << (2 * bin_width - excess);
  if (excess <= 0) return Magnitude{high | low << -excess, excess};
  return Magnitude{high | low >> excess, excess, low >> excess << excess != low};
}

/// Rounds to nearest, ties to even, also where the result is subnormal. It needs over 53 bits.
double rounded(const Magnitude& number) {
  const int length = bit_length(number.bits);
  const int dropped = std::max(length - 53, -1074 - number.exponent);
  if (length == 0 || dropped > length) return 0;
  auto kept = static_cast<std::uint64_t>(number.bits >> dropped);
  const WideBits rest = number.bits - (WideBits{kept} << dropped);
  const WideBits half = WideBits{1} << (dropped - 1);
  if (rest > half || (rest == half && (number.inexact || kept % 2 == 1))) ++kept;
  return std::ldexp(static_cast<double>(kept), number.exponent + dropped);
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
  const std::optional<Magnitude> positive = leading_bits(bins, 1);
  Magnitude number = positive ? *positive : leading_bits(bins, -1).value_or(Magnitude{});
  if (divisor != 1) {
    const WideBits quotient = number.bits / divisor;
    number.inexact |= quotient * divisor != number.bits;
    number.bits = quotient;
  }
  // The top bin's unit is 2^-39 of the window's limit, and two bins above the lowest.
  number.exponent += first_window_limit + bin_width * (static_cast<int>(item[0]) - 2) - 1023 - 39;
  return positive ? rounded(number) : -rounded(number);
}

}  // namespace onepass::detail
