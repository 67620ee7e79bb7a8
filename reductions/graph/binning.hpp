#pragma once

#include "reductions/base/portable.hpp"

namespace onepass::detail {

/// After its bins, a key has an entry each for the values below them, above them, and NaN.
constexpr int outside_entries = 3;

/// Finds a value's bin. The table of edges defines the bins. An arithmetic estimate avoids reading
/// it for a value that is well clear of an edge.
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
  /// Whether `trusted` allows for a logarithm in single precision, which a GPU has in hardware.
  bool rough = false;

  [[nodiscard]] ONEPASS_INLINE double estimate(double value) const {
#ifdef __CUDACC_RTC__
    if (rough) return (__logf(static_cast<float>(value)) - start) * scale;
#endif
    return ((logarithmic ? ::log(value) : value) - start) * scale;
  }

  [[nodiscard]] ONEPASS_INLINE bool inside(double value) const {
    return (value >= lowest) & (value <= highest);
  }

  [[nodiscard]] ONEPASS_INLINE int outside(double value) const {
    return bins + (value < lowest ? 0 : value > highest ? 1 : 2);
  }

  /// Sets `biased_bin` to the estimated bin plus `shifter`. Returns whether that bin is certain,
  /// given that the value is inside().
  ONEPASS_INLINE bool guess(double value, double& biased_bin) const {
    const double from_middle = estimate(value) - 0.5;
    biased_bin = from_middle + shifter;
    return ::fabs(from_middle - (biased_bin - shifter)) < trusted;
  }

  /// Bins hold their lower edge, and the last one its upper edge too.
  [[nodiscard]] ONEPASS_INLINE int bin_of(double value, const double* edges) const {
    if (!inside(value)) return outside(value);
    double biased_bin = 0;
    const bool sure = guess(value, biased_bin);
    auto bin = static_cast<int>(bits_of(biased_bin));
    if (sure) return bin;
    bin = bin < 0 ? 0 : bin < bins ? bin : bins - 1;
    // Between regular edges, the estimate is off by one at most. Listed ones may need a bisection.
    int end = bin + 1;
    if (value < edges[bin]) {
      end = bin;
      bin = value >= edges[bin - 1] ? bin - 1 : 0;
    } else if (end < bins && value >= edges[end]) {
      bin = end;
      end = end + 1 == bins || value < edges[end + 1] ? end + 1 : bins;
    }
    while (end - bin > 1) {
      const int middle = (bin + end) / 2;
      const bool is_above = value >= edges[middle];
      bin = is_above ? middle : bin;
      end = is_above ? end : middle;
    }
    return bin;
  }
};

}  // namespace onepass::detail
