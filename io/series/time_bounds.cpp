#include "io/series/time_bounds.hpp"

#include <algorithm>
#include <set>

namespace onepass::detail {
namespace {

constexpr const char* bound_dimension = "time_bound";

std::string bounds_name(const Column& column) { return column.name + "_time_bounds"; }

}  // namespace

bool is_time_bounds(const Column& column) {
  return column.dimensions.size() == 1 && column.dimensions[0] == bound_dimension;
}

void add_time_bounds(Layout& layout) {
  std::set<std::string> taken;
  for (const Column& column : layout.columns) taken.insert(column.name);
  const auto collides = [&](const Period& period) {
    return taken.contains(bounds_name(layout.columns[period.column]));
  };
  if (taken.contains(bound_dimension) || std::ranges::any_of(layout.periods, collides))
    layout.periods.clear();
  if (layout.periods.empty()) return;

  const Period& first = layout.periods[0];
  layout.time_bounds = bounds_name(layout.columns[first.column]);
  layout.scales.push_back({bound_dimension, "", true, {0, 1}, {{"long_name", "0: start, 1: end"}}});
  for (const Period& period : layout.periods) {
    Column& column = layout.columns[period.column];
    const Column bounds{bounds_name(column),
                        {bound_dimension},
                        false,
                        2,
                        {{"definition", attribute(column, "definition")}}};
    column.attributes["time_bounds"] = bounds.name;
    layout.columns.push_back(bounds);
    if (period.resets != first.resets || period.start != first.start) layout.time_bounds.clear();
  }
}

void complete_time_bounds(const Layout& layout, std::size_t first, std::optional<double> before,
                          Rows& rows) {
  for (const Period& period : layout.periods) {
    std::vector<double>& bounds = rows.columns[first++];
    if (!bounds.empty()) continue;
    const bool was_recorded = !rows.columns[period.column].empty();
    for (std::size_t i = 0; i < rows.times.size(); ++i) {
      const double end = rows.times[i];
      const double previous = i > 0 ? rows.times[i - 1] : before.value_or(end);
      const double start = period.resets ? std::max(previous, period.start) : period.start;
      bounds.insert(bounds.end(), {was_recorded ? std::min(start, end) : end, end});
    }
  }
}

}  // namespace onepass::detail
