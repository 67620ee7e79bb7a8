#include "reductions/base/boxes.hpp"

#include <algorithm>
#include <numeric>

#include "reductions/base/blocks.hpp"

namespace onepass::detail {
namespace {

bool overlap(const Box& a, const Box& b) {
  return std::ranges::min(Region(a).part_of(b).cells) > 0;
}

}  // namespace

Box enclosing(const Box& a, const Box& b) {
  Box both;
  for (int axis = 0; axis < 3; ++axis) {
    both.first[axis] = std::min(a.first[axis], b.first[axis]);
    both.cells[axis] =
        std::max(a.first[axis] + a.cells[axis], b.first[axis] + b.cells[axis]) - both.first[axis];
  }
  return both;
}

std::vector<Box> without(const Box& box, const Box& hole) {
  if (!overlap(box, hole)) return {box};
  const Box common = Region(hole).part_of(box);
  std::vector<Box> pieces;
  Box rest = box;
  for (const int axis : {2, 1, 0}) {
    Box below = rest;
    Box above = rest;
    below.cells[axis] = common.first[axis] - rest.first[axis];
    above.first[axis] = common.first[axis] + common.cells[axis];
    above.cells[axis] -= above.first[axis] - rest.first[axis];
    if (below.cells[axis] > 0) pieces.push_back(below);
    if (above.cells[axis] > 0) pieces.push_back(above);
    rest.first[axis] = common.first[axis];
    rest.cells[axis] = common.cells[axis];
  }
  return pieces;
}

BoxTree::BoxTree(const std::vector<Box>& boxes) {
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    if (std::ranges::min(boxes[i].cells) > 0) entries_.push_back({boxes[i], i});
  }
  build(0, entries_.size());
}

/// Halves the entries along the axis on which their first cells are most spread out.
void BoxTree::build(std::size_t first, std::size_t end) {
  if (first == end) return;
  Box bounds = entries_[first].box;
  Box starts{bounds.first};
  for (std::size_t i = first; i < end; ++i) {
    bounds = enclosing(bounds, entries_[i].box);
    starts = enclosing(starts, {entries_[i].box.first});
  }
  const auto axis = std::ranges::max_element(starts.cells) - starts.cells.begin();
  const std::size_t middle = std::midpoint(first, end);
  std::ranges::nth_element(entries_.data() + first, &entries_[middle], entries_.data() + end, {},
                           [&](const Entry& entry) { return entry.box.first[axis]; });
  entries_[middle].bounds = bounds;
  build(first, middle);
  build(middle + 1, end);
}

void BoxTree::search(std::size_t first, std::size_t end, const Box& box,
                     std::vector<std::size_t>& found) const {
  const std::size_t middle = std::midpoint(first, end);
  if (first == end || !overlap(entries_[middle].bounds, box)) return;
  if (overlap(entries_[middle].box, box)) found.push_back(entries_[middle].position);
  search(first, middle, box, found);
  search(middle + 1, end, box, found);
}

std::vector<std::size_t> BoxTree::overlapping(const Box& box) const {
  std::vector<std::size_t> found;
  search(0, entries_.size(), box, found);
  std::ranges::sort(found);
  return found;
}

}  // namespace onepass::detail
