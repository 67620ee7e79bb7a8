#include "diagnostics/footprint.hpp"

#include <algorithm>

namespace onepass::detail {

Footprint footprint(const Graph& graph, const Plan& plan, const Fields& fields) {
  double copies = 0;
  for (const auto& [index, extent] : plan.extents) {
    if (graph.mesh().geometry.make_ghosts && fields.all()[index].ghosts_in(extent) != Index3{})
      ++copies;
  }
  if (std::ranges::any_of(plan.passes, &Pass::transformed)) copies += 2;
  const double bytes = 8 * copies * static_cast<double>(Box{{}, graph.grid().cells}.size());
  return {8 * (plan.record_words + plan.table.size),
          static_cast<std::int64_t>(std::min(bytes, 0x1p62))};
}

}  // namespace onepass::detail
