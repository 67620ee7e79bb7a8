#pragma once
// How much memory the service itself takes for a plan.

#include "diagnostics/service/fields.hpp"

namespace onepass::detail {

/// In bytes, on the host and the GPU together.
struct Footprint {
  std::int64_t per_rank = 0;    ///< Records and results, which each rank holds whole.
  std::int64_t over_ranks = 0;  ///< Copies of fields, of which each rank holds its own blocks.
};

Footprint footprint(const Graph& graph, const PassPlan& plan, const Fields& fields,
                    Backend backend = Backend::automatic);

}  // namespace onepass::detail
