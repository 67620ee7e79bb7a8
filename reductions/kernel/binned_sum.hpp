#pragma once
// Reproducible summation, after Demmel and Nguyen.
//
// The exponent range is cut into 40-bit bins on a fixed grid. Rounding a term at each bin's edge
// slices it into one integer a bin, and those integers depend on the term alone. A sum keeps the
// three bins under its largest term (its window) and adds slices as integers, so neither the order
// of the terms nor how they are shared out changes a bit. Nothing ever carries from bin to bin:
// that is what lets a window rise by dropping its lowest bins.

#include "reductions/kernel/portable.hpp"

namespace onepass::detail {

constexpr int bin_width = 40;
constexpr int window_bins = 3;
/// Window w takes terms whose biased exponent is below first_window_limit + 40 w.
constexpr int first_window_limit = 47;
/// Above every finite window, sharing no bin with them. Its bins count +inf, -inf and NaN.
constexpr int nonfinite_window = 53;
/// Bin i of window w is bin w + 2 - i of the whole grid.
constexpr int grid_bins = nonfinite_window + window_bins;
/// Slices reach 2^39, so this many fit in a bin.
constexpr Word binned_sum_capacity = Word{1} << 23;

struct BinnedSum {
  /// The upper half of the first magnitude that does not fit; 0 in the non-finite window.
  unsigned limit = unsigned{first_window_limit} << 20U;
  /// Most significant first.
  Word bins[window_bins] = {0, 0, 0};

  ONEPASS_INLINE static int window_of(double term) {
    const auto exponent = static_cast<int>((bits_of(term) >> 52U) & 0x7ffU);
    return exponent == 0x7ff ? nonfinite_window
                             : (exponent + bin_width - first_window_limit) / bin_width;
  }

  [[nodiscard]] ONEPASS_INLINE int window() const {
    return limit == 0 ? nonfinite_window
                      : (static_cast<int>(limit >> 20U) - first_window_limit) / bin_width;
  }

  /// Moves up to window `target`, if that is higher.
  ONEPASS_INLINE void raise(int target) {
    const int shift = target - window();
    if (shift <= 0) return;
    bins[2] = shift == 1 ? bins[1] : shift == 2 ? bins[0] : 0;
    bins[1] = shift == 1 ? bins[0] : 0;
    bins[0] = 0;
    limit = target == nonfinite_window
                ? 0
                : static_cast<unsigned>(first_window_limit + bin_width * target) << 20U;
  }

  /// True only if `term` can be deposited as it is.
  [[nodiscard]] ONEPASS_INLINE bool fits(double term) const {
#ifdef __CUDACC_RTC__
    // One instruction, since a float comparison takes the magnitude for free.
    return fabsf(__int_as_float(__double2hiint(term))) < __uint_as_float(limit);
#else
    return ((bits_of(term) & ~sign_bit) >> 32U) < limit;
#endif
  }

  /// Makes room for any term, and returns what is left to deposit.
  ONEPASS_INLINE double admit(double term) {
    raise(window_of(term));
    if (limit != 0) return term;
    bins[0] += term == infinity() ? 1 : 0;
    bins[1] += term == -infinity() ? 1 : 0;
    bins[2] += is_nan(term) ? 1 : 0;
    return 0;
  }

  /// Turns a term into units of the top bin.
  [[nodiscard]] ONEPASS_INLINE double scale() const {
    return from_bits(static_cast<Bits>((2085U << 20U) - limit) << 32U);
  }

  struct Slices {
    Bits top, middle, bottom;
  };

  /// Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits. All else is exact.
  ONEPASS_INLINE static Slices slice(double term, double scale) {
    constexpr double shifter = 0x1.8p52;
    const double top = ::fma(term, scale, shifter);
    const double rest = ::fma(term, scale, shifter - top);
    const double middle = ::fma(rest, 0x1p40, shifter);
    const double bottom = ::fma(rest, 0x1p80, ::fma(middle, -0x1p40, shifter * (0x1p40 + 1)));
    const Bits zero = bits_of(shifter);
    return {bits_of(top) - zero, bits_of(middle) - zero, bits_of(bottom) - zero};
  }

  ONEPASS_INLINE void deposit(double term) {
    const Slices slices = slice(term, scale());
    bins[0] += static_cast<Word>(slices.top);
    bins[1] += static_cast<Word>(slices.middle);
    bins[2] += static_cast<Word>(slices.bottom);
  }

  ONEPASS_INLINE void add(double term) { deposit(fits(term) ? term : admit(term)); }

  ONEPASS_INLINE void merge(BinnedSum other) {
    raise(other.window());
    other.raise(window());
    for (int i = 0; i < window_bins; ++i) bins[i] += other.bins[i];
  }
};

/// A sum in a record is its window, then the low 32 bits and the rest of each bin. Split like
/// that, bins add up without overflow on any grid.
constexpr int sum_words = 1 + 2 * window_bins;
constexpr Word low_half = 0xffffffffLL;

}  // namespace onepass::detail
