#pragma once
// Reproducible summation, after Demmel and Nguyen.
//
// The exponent range is cut into 40-bit bins on a fixed grid. Rounding a term at each bin's edge
// slices it into one integer a bin, and those integers depend on the term alone. A sum keeps the
// three bins under its largest term (its window) and adds slices as integers, so neither the order
// of the terms nor how they are shared out changes a bit. Nothing ever carries from bin to bin:
// that is what lets a window rise by dropping its lowest bins.

#include "reductions/base/portable.hpp"
#ifdef __CUDACC_RTC__
#include "onepass/all_reduce.cuh"
#endif

namespace onepass::detail {

constexpr int bin_width = 40;
constexpr int window_bins = 3;
/// Window w takes terms whose biased exponent is below first_window_limit + 40 w.
constexpr int first_window_limit = 47;
constexpr int highest_window = 50;
/// The window of a sum that is not finite. It shares no bin with the finite windows. Its three bins
/// are non-zero if there was a +inf, a -inf and a NaN, in that order.
constexpr int nonfinite_window = 53;
/// Bin i of window w is bin w + 2 - i of the whole grid.
constexpr int grid_bins = nonfinite_window + window_bins;
/// A slice has a sign, so it reaches 2^39 of its bin's unit.
constexpr int slice_bits = bin_width - 1;
/// How many slices fit in a bin.
constexpr Word binned_sum_capacity = Word{1} << (62 - slice_bits);

/// In a fused multiply-add, a product with this factor is never halfway between two multiples of a
/// unit. It therefore rounds as the other factor would with ties towards zero.
constexpr double untie = 1 - 0x1p-53;

constexpr unsigned window_step = unsigned{bin_width} << exponent_shift;
/// The upper 32 bits of the least magnitude that is too large for a window.
ONEPASS_INLINE constexpr unsigned limit_of(int window) {
  return static_cast<unsigned>(first_window_limit + bin_width * window) << exponent_shift;
}
ONEPASS_INLINE constexpr int window_under(unsigned limit) {
  return static_cast<int>(((limit >> exponent_shift) - first_window_limit) / bin_width);
}

ONEPASS_INLINE bool is_below(double term, unsigned limit) {
#ifdef __CUDACC_RTC__
  // One instruction, since a float comparison takes the magnitude for free.
  return fabsf(__int_as_float(__double2hiint(term))) < __uint_as_float(limit);
#else
  return ((bits_of(term) & ~sign_bit) >> 32U) < limit;
#endif
}

/// The lowest window that takes a term, or the highest window if the term is not finite.
ONEPASS_INLINE int window_of(double term) {
  const auto exponent = static_cast<unsigned>(bits_of(term) >> 52U) & 0x7ffU;
  const auto above = static_cast<int>((exponent + 2 * bin_width - first_window_limit) / bin_width);
  return above == 0 ? 0 : above > highest_window ? highest_window : above - 1;
}

class BinnedSum {
 public:
  BinnedSum() = default;
  /// An empty sum that starts in a finite window.
  ONEPASS_INLINE explicit BinnedSum(int window) : limit_(limit_of(window)) {}
  /// The same, for the window with this limit_of().
  ONEPASS_INLINE static BinnedSum below(unsigned limit) {
    BinnedSum sum;
    sum.limit_ = limit;
    return sum;
  }

  [[nodiscard]] ONEPASS_INLINE int window() const {
    return finite() ? window_under(limit_) : nonfinite_window;
  }

  /// Bin 0 is the most significant.
  [[nodiscard]] ONEPASS_INLINE Word bin(int i) const {
    return static_cast<Word>(finite() ? bins_[i] : limit_ >> i & 1U);
  }

  /// True only if `term` can be deposited as it is.
  [[nodiscard]] ONEPASS_INLINE bool fits(double term) const { return is_below(term, limit_); }

  /// Makes room for any term.
  ONEPASS_INLINE void admit(double term) {
    raise(::fabs(term) < infinity() ? limit_of(window_of(term))
          : is_nan(term)            ? 4
          : term < 0                ? 2
                                    : 1);
  }

  /// The factor that turns a term into units of the top bin: 2^slice_bits over the limit.
  [[nodiscard]] ONEPASS_INLINE double scale() const {
    constexpr unsigned both_exponents = 2 * exponent_bias + slice_bits;
    return from_bits(static_cast<Bits>((both_exponents << exponent_shift) - limit_) << 32U);
  }

  struct Slices {
    Bits top, middle, bottom;
  };

  /// Slices a term that fits. Every step is exact but for the roundings to integers.
  [[nodiscard]] ONEPASS_INLINE Slices slices(double term) const {
    const auto slice = [&](double factor) {
      const double biased = ::fma(term, factor * untie, shifter);
      term = ::fma(term, factor, shifter - biased);
      return bits_of(biased) - bits_of(shifter);
    };
    return {slice(scale()), slice(0x1p40), slice(0x1p40)};
  }

  ONEPASS_INLINE void deposit(const Slices& slices) {
    bins_[0] += slices.top;
    bins_[1] += slices.middle;
    bins_[2] += slices.bottom;
  }

  ONEPASS_INLINE void add(double term) {
    if (!fits(term)) admit(term);
    deposit(slices(term));
  }

  ONEPASS_INLINE void merge(BinnedSum other) {
    raise(other.limit_);
    other.raise(limit_);
    deposit({other.bins_[0], other.bins_[1], other.bins_[2]});
  }

#ifdef __CUDACC_RTC__
  /// Merges the sums of a full warp, and leaves the result in every lane.
  ONEPASS_INLINE void merge_over_warp() {
    const unsigned flags = warp_all_reduce(finite() ? 0 : limit_, ops::Or{}, tuning::warp_threads);
    const unsigned highest = warp_all_reduce(limit_, ops::Max{}, tuning::warp_threads);
    raise(flags != 0 ? flags : highest);
#pragma unroll
    for (Bits& bin : bins_) bin = warp_all_reduce(bin, ops::Sum{}, tuning::warp_threads);
  }
#endif

 private:
  static constexpr unsigned nonfinite_flags = 7;

  [[nodiscard]] ONEPASS_INLINE bool finite() const { return limit_ > nonfinite_flags; }

  /// Moves up to another sum's limit, if that is higher.
  ONEPASS_INLINE void raise(unsigned limit) {
    if (limit <= nonfinite_flags) {
      limit_ = finite() ? limit : limit_ | limit;
    } else if (finite() && limit > limit_) {
      const unsigned rise = limit - limit_;
      bins_[2] = rise == window_step ? bins_[1] : rise == 2 * window_step ? bins_[0] : 0;
      bins_[1] = rise == window_step ? bins_[0] : 0;
      bins_[0] = 0;
      limit_ = limit;
    }
  }

  /// The limit_of() the window. After a term that is not finite, it is instead a bit each for +inf,
  /// -inf and NaN, and the bins mean nothing.
  unsigned limit_ = limit_of(0);
  Bits bins_[window_bins] = {0, 0, 0};
};

}  // namespace onepass::detail
