#pragma once
// Finds the diagnostics that are statistics over time, and describes them by the CF conventions.

#include <span>
#include <vector>

#include "diagnostics/service/columns.hpp"

namespace onepass::detail {

/// A diagnostic is such a statistic if its outermost operation is a time function other than a
/// rate. Each gets a period in the layout, and its column the attribute `cell_methods`. Returns a
/// time function for each period.
std::vector<NodeId> add_periods(Layout& layout, const Graph& graph,
                                std::span<const Diagnostic* const> diagnostics);

}  // namespace onepass::detail
