#pragma once

#include "reductions/passes/pass_plan.hpp"

namespace onepass::detail {

/// For a reduction in a pass, the others that differ from it only in their ghost planes. They read
/// its items.
using Twins = std::multimap<int, int>;

/// Lays out the results and all that the passes look up, with the formulas that compute them.
/// Throws InputError if there are more than max_values or max_map_values.
Table lay_out_table(const Graph& graph, const PassPlan& plan, const Twins& twins, const Work& work);

}  // namespace onepass::detail
