#include "io/fields/datasets/axes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {

void refuse_shape(const std::vector<Dimension>& dimensions, const std::optional<Index3>& needed,
                  const std::string& more) {
  std::vector<std::string> sizes;
  sizes.reserve(dimensions.size());
  for (const Dimension& dimension : dimensions) {
    const std::string name = printable(dimension.name.substr(0, 40));
    sizes.push_back(fmt::format("{}{}", prefix(name), dimension.size));
  }
  const std::string need = needed ? fmt::format(", and the grid needs [nz, ny, nx] = [{}]",
                                                fmt::join(needed->rbegin(), needed->rend(), ", "))
                                  : "";
  throw Error(fmt::format("it has shape [{}]{}{}", fmt::join(sizes, ", "), need, more));
}

AxisDimensions match_axes(const std::vector<Dimension>& dimensions,
                          const std::optional<Index3>& cells) {
  if (dimensions.empty() || std::ranges::count(dimensions, 0, &Dimension::size) > 0)
    refuse_shape(dimensions, cells, "; a field needs an array of values");

  AxisDimensions found;
  std::vector<int> free_axes{2, 1, 0};
  std::vector<std::size_t> unplaced;
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    const std::optional<int> axis = dimensions[i].axis;
    if (!axis) {
      unplaced.push_back(i);
      continue;
    }
    if (found[*axis]) refuse_shape(dimensions, cells, "; two of its dimensions name the same axis");
    found[*axis] = i;
    std::erase(free_axes, *axis);
  }

  // An unnamed dimension of size 1 is dropped only at the front: [n, n, 1] could be x, y, z.
  while (unplaced.size() > free_axes.size()) {
    const auto extra = std::ranges::find_if(unplaced, [&](std::size_t i) {
      return dimensions[i].size == 1 && (i == unplaced[0] || !dimensions[i].name.empty());
    });
    if (extra == unplaced.end())
      refuse_shape(dimensions, cells, "; a field has only the dimensions x, y, z and time");
    unplaced.erase(extra);
  }
  // In a section such as (lev, lat), the other dimension is z, and x is the axis left out.
  static const std::set<std::string> vertical{"altitude", "depth", "lev", "level", "plev"};
  const bool keeps_z = !unplaced.empty() && ((found[1] && unplaced[0] < *found[1]) ||
                                             vertical.contains(dimensions[unplaced[0]].name));
  while (unplaced.size() < free_axes.size()) {
    const auto flat =
        std::ranges::find_if(free_axes, [&](int axis) { return cells && (*cells)[axis] == 1; });
    free_axes.erase(flat != free_axes.end() ? flat : keeps_z ? flat - 1 : free_axes.begin());
  }
  int by_order = 0;
  for (std::size_t i = 0; i < unplaced.size(); ++i) {
    found[free_axes[i]] = unplaced[i];
    by_order += dimensions[unplaced[i]].size > 1 ? 1 : 0;
  }

  std::vector<std::size_t> order;
  for (const int axis : {2, 1, 0}) {
    if (found[axis] && dimensions[*found[axis]].size > 1) order.push_back(*found[axis]);
  }
  if (by_order > 1 && !std::ranges::is_sorted(order))
    refuse_shape(dimensions, cells, "; they are in another order, so name each one x, y or z");
  return found;
}

}  // namespace onepass::detail::io
