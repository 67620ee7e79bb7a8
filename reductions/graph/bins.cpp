#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "onepass/error.hpp"
#include "reductions/base/tuning.hpp"
#include "reductions/graph/graph.hpp"

namespace onepass::detail {
namespace {

bool rises(const std::vector<double>& edges) {
  return std::ranges::adjacent_find(edges, std::greater_equal{}) == edges.end();
}

/// The estimate that suits edges of about equal spacing, or of about equal ratio.
Binning binning_of(const std::vector<double>& edges, bool logarithmic) {
  const int bins = static_cast<int>(edges.size()) - 1;
  const double lowest = edges.front();
  const double highest = edges.back();
  Binning binning{bins, logarithmic, lowest, highest, logarithmic ? std::log(lowest) : lowest};
  binning.scale = bins / ((logarithmic ? std::log(highest) : highest) - binning.start);
  if (!rises(edges) || !std::isfinite(binning.scale)) {
    throw InputError(fmt::format("{} bins do not fit between {} and {}", bins, lowest, highest));
  }
  // The estimate never falls as the value rises, so it errs no more between edges than on them.
  // A logarithm of up to 745 may also differ by a few ulps between back ends.
  double error = 0;
  for (int i = 0; i <= bins; ++i) error = std::max(error, std::abs(binning.estimate(edges[i]) - i));
  binning.trusted = 0.5 - error - 1e-9 - (logarithmic ? 1e-12 * binning.scale : 0);
  if (logarithmic && lowest > 1e-37 && highest < 1e38) {
    // CUDA's __logf() errs by at most 3 ulps, or by 2^-21.41 between 0.5 and 2.
    const double doubt =
        0x1p-20 * std::max({1.0, -binning.start, std::log(highest)}) * binning.scale;
    binning.rough = doubt <= tuning::roughest_estimate;
    if (binning.rough) binning.trusted -= doubt;
  }
  return binning;
}

}  // namespace

Bins make_bins(int bins, double lowest, double highest, bool logarithmic) {
  if (!(lowest < highest) || !std::isfinite(highest - lowest)) {
    throw InputError(fmt::format("min ({}) must be finite and below max ({})", lowest, highest));
  }
  if (logarithmic && lowest <= 0) throw InputError("log=true needs min above 0");
  std::vector<double> edges(static_cast<std::size_t>(bins) + 1);
  const double first = logarithmic ? std::log10(lowest) : lowest;
  const double step = ((logarithmic ? std::log10(highest) : highest) - first) / bins;
  for (int i = 1; i < bins; ++i) {
    const double edge = i * step + first;
    edges[i] = logarithmic ? std::pow(10.0, edge) : edge;
  }
  edges.front() = lowest;
  edges.back() = highest;

  return {binning_of(edges, logarithmic), std::move(edges)};
}

Bins make_bins(std::vector<double> edges) {
  if (edges.size() < 2 || !rises(edges) || !std::isfinite(edges.back() - edges.front()))
    throw InputError("edges= takes two or more finite numbers that rise, as in edges=[0, 1, 10]");
  Binning binning = binning_of(edges, false);
  if (edges.front() > 0 && edges.back() > 2 * edges.front()) {
    const Binning by_ratio = binning_of(edges, true);
    if (by_ratio.trusted > binning.trusted) binning = by_ratio;
  }
  return {binning, std::move(edges)};
}

}  // namespace onepass::detail
