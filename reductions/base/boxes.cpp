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

std::vector<Box> boxes_between(const Box& box, std::int64_t first, std::int64_t end) {
  const Index3& cells = box.cells;
  std::vector<Box> parts;
  for (std::int64_t at = first; at < end; at += parts.back().size()) {
    const std::int64_t row = at / cells[0];
    Box& part = parts.emplace_back(Box{{at % cells[0], row % cells[1], row / cells[1]}, {1, 1, 1}});
    for (int axis = 0; axis < 3; ++axis) {
      part.cells[axis] = std::min(cells[axis] - part.first[axis], (end - at) / part.size());
      if (part.cells[axis] < cells[axis]) break;
    }
    for (int axis = 0; axis < 3; ++axis) part.first[axis] += box.first[axis];
  }
  return parts;
}

std::vector<View> packed_views(std::span<const Box> boxes, const char* data, Type type,
                               Memory memory) {
  std::vector<View> views;
  views.reserve(boxes.size());
  for (const Box& box : boxes) {
    views.push_back({data, type, memory, box, {1, box.cells[0], box.cells[0] * box.cells[1]}});
    data += box.size() * size_of(type);
  }
  return views;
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
