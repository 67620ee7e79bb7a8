#pragma once

#include <vector>

#include "onepass/grid.hpp"

namespace onepass::detail {

/// Throws InputError if the boxes of all ranks overlap, leave the grid, or leave gaps in a grid
/// that is not partial. `owners` gives each box's rank.
void check_cover(const Grid& grid, const std::vector<Box>& boxes, const std::vector<int>& owners);

}  // namespace onepass::detail
