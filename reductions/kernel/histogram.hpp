#pragma once

#include "reductions/base/portable.hpp"

namespace onepass::detail {

/// After its bins, a histogram counts the values below them, above them, and NaN.
constexpr int outside_counts = 3;

/// Finds a value's bin. The edges decide; arithmetic answers alone only when well clear of one.
struct Binning {
  int bins = 0;
  bool logarithmic = false;
  double lowest = 0;
  double highest = 0;
  /// estimate() is (value - start) * scale, of the logarithm if `logarithmic`.
  double start = 0;
  double scale = 0;
  /// An estimate closer than this to the middle of a bin is right.
  double trusted = 0;

  [[nodiscard]] ONEPASS_INLINE double estimate(double value) const {
    return ((logarithmic ? ::log(value) : value) - start) * scale;
  }

  /// Bins hold their lower edge, and the last one its upper edge too.
  [[nodiscard]] ONEPASS_INLINE int bin_of(double value, const double* edges) const {
    if (!(value >= lowest && value <= highest)) {
      return bins + (value < lowest ? 0 : value > highest ? 1 : 2);
    }
    constexpr double shifter = 0x1.8p52;
    const double from_middle = estimate(value) - 0.5;
    const double rounded = from_middle + shifter;
    auto bin = static_cast<int>(bits_of(rounded));
    if (::fabs(from_middle - (rounded - shifter)) < trusted) return bin;
    bin = bin < 0 ? 0 : bin < bins ? bin : bins - 1;
    while (value < edges[bin]) --bin;
    while (bin + 1 < bins && value >= edges[bin + 1]) ++bin;
    return bin;
  }
};

}  // namespace onepass::detail
