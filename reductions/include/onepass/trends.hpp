#pragma once
// Point-and-figure reversal: the swings of a series, with smaller wiggles absorbed.
//
// A trend ends at its extreme once the series has moved back from it by at least the threshold.
// The first starts at the extreme from which the series first moves that far, equal extremes keep
// the earliest, and the last ends at its extreme so far. Values that are not finite are skipped.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "onepass/view.hpp"

namespace onepass {

struct Trend {
  std::int64_t start;
  std::int64_t end;
  double change;  ///< x[end] - x[start]

  bool operator==(const Trend&) const = default;
};

/// The series x: `values`, or values[i] / divisors[i]. Device memory is searched on the current
/// GPU and host memory on the CPU, with equal results.
struct Sequence {
  std::span<const double> values;
  std::span<const double> divisors = {};
  Memory memory = Memory::host;
};

/// Waits for `stream`, a cudaStream_t. Throws InputError unless the threshold is finite and
/// positive and any divisors are as many as the values, and Error if the GPU fails or is absent.
std::vector<Trend> find_trends(const Sequence& series, double threshold, void* stream = nullptr);

namespace detail {
class DeviceTrends;
}

/// The same for many calls, or for trends that should stay on the GPU. It keeps its working
/// memory, one bit a value, so it serves one GPU and one thread at a time.
class TrendFinder {
 public:
  TrendFinder();
  TrendFinder(TrendFinder&&) noexcept;
  TrendFinder& operator=(TrendFinder&&) noexcept;
  ~TrendFinder();

  /// Returns how many trends there are, and writes as many of the first as fit to `out`, which is
  /// in the same memory as the series.
  std::size_t find(const Sequence& series, double threshold, std::span<Trend> out,
                   void* stream = nullptr);

 private:
  std::unique_ptr<detail::DeviceTrends> device_;
};

}  // namespace onepass
