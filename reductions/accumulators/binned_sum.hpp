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
/// Above every finite window, sharing no bin with them. Its bins are not 0 if there was a +inf,
/// a -inf and a NaN.
constexpr int nonfinite_window = 53;
/// Bin i of window w is bin w + 2 - i of the whole grid.
constexpr int grid_bins = nonfinite_window + window_bins;
/// A slice has a sign, so it reaches 2^39 of its bin's unit.
constexpr int slice_bits = bin_width - 1;
/// How many slices fit in a bin.
constexpr Word binned_sum_capacity = Word{1} << (62 - slice_bits);

class BinnedSum {
 public:
  BinnedSum() = default;
  /// An empty sum that starts in a finite window.
  ONEPASS_INLINE explicit BinnedSum(int window) : limit_(limit_of(window)) {}

  [[nodiscard]] ONEPASS_INLINE int window() const {
    return finite() ? (static_cast<int>(limit_ >> exponent_shift) - first_window_limit) / bin_width
                    : nonfinite_window;
  }

  /// Most significant first.
  [[nodiscard]] ONEPASS_INLINE Word bin(int i) const {
    return static_cast<Word>(finite() ? bins_[i] : limit_ >> i & 1U);
  }

  /// True only if `term` can be deposited as it is.
  [[nodiscard]] ONEPASS_INLINE bool fits(double term) const {
#ifdef __CUDACC_RTC__
    // One instruction, since a float comparison takes the magnitude for free.
    return fabsf(__int_as_float(__double2hiint(term))) < __uint_as_float(limit_);
#else
    return ((bits_of(term) & ~sign_bit) >> 32U) < limit_;
#endif
  }

  /// Makes room for any term.
  ONEPASS_INLINE void admit(double term) {
    const auto exponent = static_cast<unsigned>(bits_of(term) >> 52U) & 0x7ffU;
    if (exponent == 0x7ff) {
      raise(is_nan(term) ? 4 : term < 0 ? 2 : 1);
    } else {
      const unsigned above = (exponent + 2 * bin_width - first_window_limit) / bin_width;
      raise(limit_of(0) + (above == 0 ? 0 : above - 1) * window_step);
    }
  }

  /// Turns a term into units of the top bin: it is 2^slice_bits over the limit.
  [[nodiscard]] ONEPASS_INLINE double scale() const {
    constexpr unsigned both_exponents = 2 * exponent_bias + slice_bits;
    return from_bits(static_cast<Bits>((both_exponents << exponent_shift) - limit_) << 32U);
  }

  struct Slices {
    Bits top, middle, bottom;
  };

  /// All but the roundings to integers is exact. The slices are the same if `scale` and `bias` are
  /// both multiplied by a power of two.
  ONEPASS_INLINE static Slices biased_slices(double term, double scale, double bias = shifter) {
    const double top = ::fma(term, scale, bias);
    const double rest = ::fma(term, scale, bias - top);
    const double middle = ::fma(rest, 0x1p40, bias);
    const double bottom = ::fma(rest, 0x1p80, ::fma(middle, -0x1p40, bias * (0x1p40 + 1)));
    return {bits_of(top), bits_of(middle), bits_of(bottom)};
  }

  /// Takes the bias out of the total of so many terms' slices.
  ONEPASS_INLINE static Slices unbiased(const Slices& total, int terms, double bias = shifter) {
    const Bits all = terms * bits_of(bias);
    return {total.top - all, total.middle - all, total.bottom - all};
  }

  ONEPASS_INLINE void deposit(const Slices& slices) {
    bins_[0] += slices.top;
    bins_[1] += slices.middle;
    bins_[2] += slices.bottom;
  }
  ONEPASS_INLINE void deposit(double term) { deposit(unbiased(biased_slices(term, scale()), 1)); }

  ONEPASS_INLINE void add(double term) {
    if (!fits(term)) admit(term);
    deposit(term);
  }

  ONEPASS_INLINE void merge(BinnedSum other) {
    raise(other.limit_);
    other.raise(limit_);
    deposit({other.bins_[0], other.bins_[1], other.bins_[2]});
  }

#ifdef __CUDACC_RTC__
  /// The steps of deposit(), each for all sums in turn. Short of registers, the assembler keeps
  /// this order, in which no instruction waits for the one before.
  template <int N>
  ONEPASS_INLINE static void deposit_each(auto* sums, const double (&terms)[N]) {
    const auto each = [](const auto& step) {
#pragma unroll
      for (int i = 0; i < N; ++i) step(i);
    };
    double scale[N], top[N], rest[N], middle[N], bottom[N];
    each([&](int i) { scale[i] = sums[i].scale(); });
    each([&](int i) { top[i] = ::fma(terms[i], scale[i], shifter); });
    each([&](int i) { rest[i] = shifter - top[i]; });
    each([&](int i) { rest[i] = ::fma(terms[i], scale[i], rest[i]); });
    each([&](int i) { middle[i] = ::fma(rest[i], 0x1p40, shifter); });
    each([&](int i) { bottom[i] = ::fma(middle[i], -0x1p40, shifter * (0x1p40 + 1)); });
    each([&](int i) { bottom[i] = ::fma(rest[i], 0x1p80, bottom[i]); });
    each([&](int i) {
      sums[i].deposit(unbiased({bits_of(top[i]), bits_of(middle[i]), bits_of(bottom[i])}, 1));
    });
  }

  /// Every lane of a full warp gets the merge of them all.
  ONEPASS_INLINE void merge_over_warp() {
    const unsigned flags = warp_all_reduce(finite() ? 0 : limit_, ops::Or{});
    const unsigned highest = warp_all_reduce(limit_, ops::Max{});
    raise(flags != 0 ? flags : highest);
#pragma unroll
    for (Bits& bin : bins_) bin = warp_all_reduce(bin, ops::Sum{});
  }
#endif

 private:
  static constexpr unsigned window_step = unsigned{bin_width} << exponent_shift;
  static constexpr unsigned nonfinite_flags = 7;

  ONEPASS_INLINE static constexpr unsigned limit_of(int window) {
    return (unsigned{first_window_limit} << exponent_shift) + window * window_step;
  }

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

  /// The upper half of the first magnitude that does not fit. Once a term was not finite, it is
  /// instead a bit each for +inf, -inf and NaN, and the bins mean nothing.
  unsigned limit_ = limit_of(0);
  Bits bins_[window_bins] = {0, 0, 0};
};

}  // namespace onepass::detail
