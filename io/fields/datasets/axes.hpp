#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "io/fields/datasets/dimensions.hpp"
#include "onepass/grid.hpp"

namespace onepass::detail::io {

/// For each of x, y, z and time, the index of the dataset's dimension along it, if there is one.
using AxisDimensions = std::array<std::optional<std::size_t>, 4>;

/// Decides which dimension runs along which axis. Dimensions that the file does not identify are
/// taken in z, y, x order. A dataset with fewer than three lacks the axes on which the grid has one
/// cell. If `cells` is unknown, it lacks z first, unless it is a vertical section. Throws Error if
/// the order is ambiguous.
AxisDimensions match_axes(const std::vector<Dimension>& dimensions,
                          const std::optional<Index3>& cells);

/// Throws Error, saying what shape a dataset has and, if it is known, what the grid needs.
[[noreturn]] void refuse_shape(const std::vector<Dimension>& dimensions,
                               const std::optional<Index3>& needed, const std::string& more = "");

}  // namespace onepass::detail::io
