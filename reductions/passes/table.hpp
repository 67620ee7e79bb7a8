#pragma once

#include "reductions/passes/pass_plan.hpp"

namespace onepass::detail {

/// Lists what the passes look up, and the results. Throws InputError past the limit on values.
Table lay_out_table(const Graph& graph, const std::vector<Pass>& passes,
                    const std::vector<NodeId>& results);

}  // namespace onepass::detail
