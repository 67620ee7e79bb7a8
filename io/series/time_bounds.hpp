#pragma once
// The datasets that say, by the CF conventions, which time each row of a time statistic covers.

#include <cstddef>
#include <optional>

#include "io/series/file.hpp"

namespace onepass::detail {

/// Whether a column holds the two ends of another's periods.
bool is_time_bounds(const Column& column);

/// Appends such a column for each of the layout's periods, and names one as the bounds of the time
/// if they all are alike. If a diagnostic has a name that they need, it removes the periods
/// instead.
void add_time_bounds(Layout& layout);

/// Fills the bounds that `rows` lack, since release 0.2 or an earlier one wrote them, or the
/// diagnostic is new. Those of the layout's periods begin at column `first`. `before` is the time
/// of the row before these.
void complete_time_bounds(const Layout& layout, std::size_t first, std::optional<double> before,
                          Rows& rows);

}  // namespace onepass::detail
