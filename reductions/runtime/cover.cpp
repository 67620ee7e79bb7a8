#include "reductions/runtime/cover.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "onepass/error.hpp"
#include "reductions/base/blocks.hpp"

namespace onepass::detail {
namespace {

using Ids = std::vector<std::size_t>;
using Pair = std::optional<std::pair<std::size_t, std::size_t>>;

/// Halves the boxes by a plane for as long as that thins them out, so the search is not quadratic.
Pair find_overlap(const std::vector<Box>& boxes, Ids ids) {
  for (int axis = 0; axis < 3 && ids.size() > 16; ++axis) {
    const auto middle = ids.begin() + std::ssize(ids) / 2;
    std::ranges::nth_element(ids, middle, {}, [&](auto id) { return boxes[id].first[axis]; });
    for (const std::int64_t plane :
         {boxes[*middle].first[axis], boxes[*middle].first[axis] + boxes[*middle].cells[axis]}) {
      Ids below;
      Ids above;
      for (const std::size_t id : ids) {
        if (boxes[id].first[axis] < plane) below.push_back(id);
        if (boxes[id].first[axis] + boxes[id].cells[axis] > plane) above.push_back(id);
      }
      if (std::max(below.size(), above.size()) > ids.size() * 4 / 5) continue;
      const Pair found = find_overlap(boxes, std::move(below));
      return found ? found : find_overlap(boxes, std::move(above));
    }
  }
  for (std::size_t i = 0; i < ids.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (Region(boxes[ids[i]]).part_of(boxes[ids[j]]).size() > 0)
        return std::minmax(ids[i], ids[j]);
    }
  }
  return std::nullopt;
}

}  // namespace

void check_cover(const Grid& grid, const std::vector<Box>& boxes, const std::vector<int>& owners) {
  const auto name = [&](std::size_t id) {
    return fmt::format("block {} of rank {}", describe(boxes[id]), owners[id]);
  };
  const Box whole{grid.origin, grid.cells};
  Ids ids;
  for (std::size_t id = 0; id < boxes.size(); ++id) {
    const Box& box = boxes[id];
    if (std::ranges::min(box.cells) == 0) continue;
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t first = box.first[axis] - grid.origin[axis];
      if (box.cells[axis] < 0 || first < 0 || box.cells[axis] > grid.cells[axis] - first) {
        throw InputError(fmt::format("{} is not inside the grid {}", name(id), describe(whole)));
      }
    }
    ids.push_back(id);
  }
  if (const Pair pair = find_overlap(boxes, ids)) {
    throw InputError(fmt::format("{} overlaps {}", name(pair->first), name(pair->second)));
  }
  std::int64_t covered = 0;
  for (const std::size_t id : ids) covered += boxes[id].size();
  if (!grid.partial && covered != whole.size()) {
    throw InputError(fmt::format(
        "the blocks cover {} of the grid's {} cells; set Grid::partial if the gaps are meant",
        covered, whole.size()));
  }
}

}  // namespace onepass::detail
