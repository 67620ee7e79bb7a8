#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "io/fields/datasets/dimensions.hpp"
#include "onepass/grid.hpp"

namespace onepass::io {

/// For x, y, z and time, the dimension of a dataset that runs along it, if one does.
using AxisDimensions = std::array<std::optional<std::size_t>, 4>;

/// Dimensions go by their axes where the file tells those, and else in z, y, x order. With fewer
/// than three, the axes left out are those on which the grid has one cell. If that is unknown, z is
/// left out first, except in a vertical section. Throws Error if the order is in doubt.
AxisDimensions match_axes(const std::vector<Dimension>& dimensions,
                          const std::optional<Index3>& cells);

/// Throws Error, saying what shape a dataset has and, if it is known, what the grid needs.
[[noreturn]] void refuse_shape(const std::vector<Dimension>& dimensions,
                               const std::optional<Index3>& needed, const std::string& more = "");

}  // namespace onepass::io
