#pragma once

#include "reductions/passes/groups.hpp"

namespace onepass::detail {

/// Appends the passes for the reductions over modes that have this depth. Some passes store the
/// arguments, and later ones sum their power. Arguments that share fields are stored together, and
/// powers with the same axes are summed together, as far as a limit on memory allows.
void add_spectrum_passes(const Graph& graph, const Grouping& grouping, int depth,
                         const std::vector<PlacedReduction>& reductions, std::vector<Pass>& passes);

}  // namespace onepass::detail
