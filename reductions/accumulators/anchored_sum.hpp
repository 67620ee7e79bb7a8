#pragma once
// The quick way to fill a BinnedSum, in seven floating-point operations a term.
//
// Each bin is a double that starts at its anchor, 1.5 * 2^52 of its unit. Adding a term to it
// rounds the term to that unit, and what is left over goes to the next bin. No term ever ties, so
// the slices do not depend on what a bin holds, and are those of BinnedSum.

#include "reductions/accumulators/binned_sum.hpp"

namespace onepass::detail {

/// After more terms than this, a bin could leave its anchor's binade.
constexpr int anchored_capacity = (1 << (51 - slice_bits)) - 1;

/// Adds a term to a bin, and returns the remainder for the next bin.
ONEPASS_INLINE double add_to_bin(double& bin, double term) {
  const double before = bin;
  bin = ::fma(term, untie, before);
  return term + (before - bin);
}

#ifndef __CUDACC_RTC__

/// A CPU scales its terms so that their window ends at 2, and so has the same anchors for all
/// windows. The exponent's highest bit then shows any term past the window.
constexpr double top_anchor = shifter * 2 / (Word{1} << slice_bits);
constexpr double scaled_anchors[] = {top_anchor, top_anchor * 0x1p-40, top_anchor * 0x1p-80};

#else

/// One GPU thread's sum. Once a term is not finite, the top bin holds the IEEE sum of such terms.
class AnchoredSum {
 public:
  /// Adds to each of N sums its term from every list or, unless `all`, from the first list only. If
  /// the whole warp has `OneKey`, its lanes raise their windows together, which happens less often.
  template <bool OneKey, int N, class... Lists>
  ONEPASS_INLINE static void add_each(AnchoredSum* sums, bool all, const double (&first)[N],
                                      const Lists&... more) {
    constexpr int lists = 1 + sizeof...(more);
    constexpr bool together = OneKey && has_redux;
    const double* given[] = {first, more...};
    double terms[lists][N];
    bool fit = all;
#pragma unroll
    for (int i = 0; i < lists * N; ++i)
      fit &= is_below(terms[i / N][i % N] = given[i / N][i % N], sums[i % N].limit_);
    const unsigned lanes = together ? __activemask() : 0;
    // One branch serves all the range checks. Each side has its own deposit, or the fast side would
    // have to copy its terms. The empty asm statement keeps the compiler from merging the two.
    if (__builtin_expect(together ? __all_sync(lanes, fit) : fit, 1)) return deposit(sums, terms);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      unsigned size = 0;
#pragma unroll
      for (int list = 0; list < lists; ++list) {
        if (list > 0 && !all) terms[list][i] = 0;
        size = max(size, __double2hiint(terms[list][i]) & 0x7fffffffU);
      }
#if __CUDA_ARCH__ >= 800
      if (together) size = __reduce_max_sync(lanes, size);
#endif
      AnchoredSum& sum = sums[i];
      if (size >= sum.limit_ && sum.limit_ != 0) sum.raise(size);
#pragma unroll
      for (auto& list : terms) list[i] *= sum.limit_ == 0 ? highest_scale : 1;
    }
    deposit(sums, terms);
    asm volatile("");
  }

  [[nodiscard]] ONEPASS_INLINE BinnedSum total() const {
    const int window = limit_ == 0 ? highest_window : window_under(limit_);
    const auto slices = [&](int bin) {
      const int exponent = anchor_exponent(window, bin);
      return (bits_of(bins_[bin]) - bits_of(anchor(window, bin))) << max(1 - exponent, 0);
    };
    BinnedSum sum(window);
    sum.deposit({slices(0), slices(1), slices(2)});
    if (!(::fabs(bins_[0]) < infinity())) sum.admit(bins_[0]);
    return sum;
  }

 private:
  /// The highest window's anchors would overflow, so it has those of the window below, and its
  /// terms are multiplied by this.
  static constexpr double highest_scale = 1.0 / (Word{1} << bin_width);

  /// Negative for the lowest window's bottom bin, whose unit is below the least double.
  ONEPASS_INLINE static int anchor_exponent(int window, int bin) {
    return first_window_limit + bin_width * (min(window, highest_window - 1) - bin) + 52 -
           slice_bits;
  }
  ONEPASS_INLINE static double anchor(int window, int bin) {
    return from_bits(static_cast<Bits>(2 * max(anchor_exponent(window, bin), 1) + 1) << 51U);
  }

  /// Does add_to_bin() for all sums, interleaved step by step so that no instruction waits for the
  /// one before. The assembler keeps this order when it is short of registers.
  template <int Lists, int N>
  ONEPASS_INLINE static void deposit(AnchoredSum* sums, double (&terms)[Lists][N]) {
#pragma unroll
    for (int step = 0; step < window_bins * Lists; ++step) {
      const int bin = step / Lists;
      double* rest = terms[step % Lists];
      double after[N];
#pragma unroll
      for (int i = 0; i < N; ++i) after[i] = ::fma(rest[i], untie, sums[i].bins_[bin]);
#pragma unroll
      for (int i = 0; i < N; ++i) sums[i].bins_[bin] -= after[i];
#pragma unroll
      for (int i = 0; i < N; ++i) {
        rest[i] += sums[i].bins_[bin];
        sums[i].bins_[bin] = after[i];
      }
    }
  }

  /// Raises the window until it takes a term whose upper 32 bits are `size`. It moves one window at
  /// a time, since a bin keeps its anchor as it moves down. The code is kept short because each sum
  /// has a copy.
  ONEPASS_INLINE void raise(unsigned size) {
    constexpr unsigned to_anchor = (2 * (52 - slice_bits) + 1) << (exponent_shift - 1);
    const unsigned wanted = limit_of(window_of(__hiloint2double(size, 0)));
    limit_ = max(static_cast<int>(limit_), static_cast<int>(wanted - window_bins * window_step));
#pragma unroll 1
    do {
      limit_ += window_step;
      bins_[2] = bins_[1];
      bins_[1] = bins_[0];
      bins_[0] = __hiloint2double(limit_ + to_anchor, 0);
    } while (limit_ != wanted);
    if (wanted != limit_of(highest_window)) return;
    limit_ = 0;
    bins_[0] = anchor(highest_window, 0);
    bins_[1] *= highest_scale;
    bins_[2] *= highest_scale;
  }

  /// As in BinnedSum, but 0 in the highest window.
  unsigned limit_ = limit_of(0);
  double bins_[window_bins] = {anchor(0, 0), anchor(0, 1), anchor(0, 2)};
};

#endif

}  // namespace onepass::detail
