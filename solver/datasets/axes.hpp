#pragma once

#include <hdf5.h>

#include <optional>
#include <vector>

#include "onepass/grid.hpp"

namespace onepass::solver {

/// For each dimension of a dataset, the grid's axis that it runs along; none if it has one entry
/// and is extra.
using DimensionAxes = std::vector<std::optional<int>>;

/// Dimensions go by their names where those tell the axis, and else in z, y, x order. Throws Error
/// unless they fit a grid of these cells in just one way.
DimensionAxes match_axes(hid_t dataset, const Index3& cells);

}  // namespace onepass::solver
