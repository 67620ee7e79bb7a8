#include "onepass/trends.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "onepass/error.hpp"
#include "reductions/base/float_mode.hpp"
#include "reductions/primitives/trends/device.hpp"

namespace onepass {
namespace {

void validate(const Sequence& series, double threshold) {
  if (!(threshold > 0) || std::isinf(threshold)) {
    throw InputError(fmt::format("the threshold must be finite and above 0, not {}", threshold));
  }
  if (!series.divisors.empty() && series.divisors.size() != series.values.size()) {
    throw InputError(fmt::format("there are {} values but {} divisors", series.values.size(),
                                 series.divisors.size()));
  }
}

struct Point {
  std::int64_t index;
  double value;
};

template <class Read, class Emit>
void search_sequentially(std::int64_t size, const Read& read, double threshold, const Emit& emit) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Point low{-1, infinity};
  Point high{-1, -infinity};
  std::int64_t i = 0;
  for (; i < size && !(high.value - low.value >= threshold); ++i) {
    const double x = read(i);
    if (!std::isfinite(x)) continue;
    if (x < low.value) low = {i, x};
    if (x > high.value) high = {i, x};
  }
  if (!(high.value - low.value >= threshold)) return;

  bool rising = low.index < high.index;
  Point start = rising ? low : high;
  Point end = rising ? high : low;
  const auto close = [&] { emit(Trend{start.index, end.index, end.value - start.value}); };
  for (; i < size; ++i) {
    const double x = read(i);
    const double back = rising ? end.value - x : x - end.value;
    if (!(back < 0 || back >= threshold) || !std::isfinite(x)) [[likely]]
      continue;
    if (back > 0) {
      close();
      start = end;
      rising = !rising;
    }
    end = {i, x};
  }
  close();
}

template <class Emit>
void each_trend(const Sequence& series, double threshold, const Emit& emit) {
  const double* values = series.values.data();
  const double* divisors = series.divisors.data();
  const std::int64_t size = std::ssize(series.values);
  if (series.divisors.empty()) {
    search_sequentially(
        size, [=](std::int64_t i) { return values[i]; }, threshold, emit);
  } else {
    search_sequentially(
        size, [=](std::int64_t i) { return values[i] / divisors[i]; }, threshold, emit);
  }
}

bool needs_gpu(const Sequence& series) {
  return series.memory == Memory::device && !series.values.empty();
}

}  // namespace

std::vector<Trend> find_trends(const Sequence& series, double threshold, void* stream) {
  const detail::DefaultFloatMode mode;
  validate(series, threshold);
  if (needs_gpu(series)) return detail::make_device_trends()->fetch(series, threshold, stream);
  std::vector<Trend> trends;
  each_trend(series, threshold, [&](const Trend& trend) { trends.push_back(trend); });
  return trends;
}

TrendFinder::TrendFinder() = default;
TrendFinder::TrendFinder(TrendFinder&&) noexcept = default;
TrendFinder& TrendFinder::operator=(TrendFinder&&) noexcept = default;
TrendFinder::~TrendFinder() = default;

std::size_t TrendFinder::find(const Sequence& series, double threshold, std::span<Trend> out,
                              void* stream) {
  const detail::DefaultFloatMode mode;
  validate(series, threshold);
  if (needs_gpu(series)) {
    if (!device_) device_ = detail::make_device_trends();
    return device_->find(series, threshold, out, stream);
  }
  std::size_t count = 0;
  each_trend(series, threshold, [&](const Trend& trend) {
    if (count < out.size()) out[count] = trend;
    ++count;
  });
  return count;
}

#ifndef ONEPASS_HAS_CUDA
std::unique_ptr<detail::DeviceTrends> detail::make_device_trends(int /*run*/) {
  throw Error("device memory needs a GPU, and this build of onepass has no CUDA support");
}
#endif

}  // namespace onepass
