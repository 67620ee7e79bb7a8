#include "diagnostics/service/periods.hpp"

#include <algorithm>

#include "diagnostics/schedule/history.hpp"

namespace onepass::detail {

std::vector<NodeId> add_periods(Layout& layout, const Graph& graph,
                                std::span<const Diagnostic* const> diagnostics) {
  std::vector<NodeId> functions;
  std::size_t column = 0;
  for (const Diagnostic* diagnostic : diagnostics) {
    const NodeId id = diagnostic->value[0].node;
    const TimeFunction& function = graph[id].time_function;
    const auto is_alike = [&](const Translation& component) {
      const TimeFunction& own = graph[component.node].time_function;
      return graph[component.node].form == Form::time_function && own.kind == function.kind &&
             own.resets == function.resets && own.from == function.from;
    };
    if (function.kind == TimeFunction::Kind::rate ||
        !std::ranges::all_of(diagnostic->value.components, is_alike))
      continue;
    while (layout.columns[column].name != diagnostic->definition->name) ++column;
    const auto* named =
        std::ranges::find(named_time_functions, function.kind, &NamedTimeFunction::kind);
    if (named->cell_methods != nullptr)
      layout.columns[column].attributes["cell_methods"] = named->cell_methods;
    layout.periods.push_back({column, function.resets, function.from});
    functions.push_back(id);
  }
  return functions;
}

}  // namespace onepass::detail
