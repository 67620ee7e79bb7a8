#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "onepass/error.hpp"
#include "reductions/base/tuning.hpp"
#include "reductions/graph/graph.hpp"

namespace onepass::detail {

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

  Binning binning{bins, logarithmic, lowest, highest, logarithmic ? std::log(lowest) : lowest};
  binning.scale = bins / ((logarithmic ? std::log(highest) : highest) - binning.start);
  if (std::ranges::adjacent_find(edges, std::greater_equal{}) != edges.end() ||
      !std::isfinite(binning.scale)) {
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
  return {binning, std::move(edges)};
}

}  // namespace onepass::detail
