#include "reductions/base/blocks.hpp"

#include <algorithm>
#include <atomic>
#include <limits>

namespace onepass::detail {

Region::Region(const Box& box) : first(box.first) {
  for (int axis = 0; axis < 3; ++axis) end[axis] = first[axis] + box.cells[axis];
}

void Extent::include(const Extent& other) {
  for (int axis = 0; axis < 3; ++axis) {
    low[axis] = std::min(low[axis], other.low[axis]);
    high[axis] = std::max(high[axis], other.high[axis]);
  }
}

Box Extent::around(Box box) const {
  for (int axis = 0; axis < 3; ++axis) {
    box.first[axis] += low[axis];
    box.cells[axis] += high[axis] - low[axis];
  }
  return box;
}

std::uint64_t new_version() {
  static std::atomic<std::uint64_t> last{0};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

View part_of(const View& view, const Box& box) {
  Index3 offset{};
  for (int axis = 0; axis < 3; ++axis) offset[axis] = box.first[axis] - view.box.first[axis];
  return moved(view, offset, box);
}

View moved(View view, const Index3& offset, const Box& box) {
  std::int64_t elements = 0;
  for (int axis = 0; axis < 3; ++axis) elements += offset[axis] * view.strides[axis];
  if (box.size() > 0)
    view.data = static_cast<const char*>(view.data) + elements * size_of(view.type);
  view.box = box;
  return view;
}

Box Region::part_of(Box box, const Index3& ratio) const {
  for (int axis = 0; axis < 3; ++axis) {
    if (end[axis] == INT64_MAX) continue;
    const std::int64_t last = std::min(end[axis] * ratio[axis], box.first[axis] + box.cells[axis]);
    box.first[axis] = std::max(first[axis] * ratio[axis], box.first[axis]);
    box.cells[axis] = std::max<std::int64_t>(last - box.first[axis], 0);
  }
  return box;
}

std::array<int, 3> axes_by_stride(const View& view) {
  Index3 steps{};
  for (int axis = 0; axis < 3; ++axis) {
    const bool moves = view.box.cells[axis] != 1 && view.strides[axis] != 0;
    steps[axis] = moves ? std::abs(view.strides[axis]) : std::numeric_limits<std::int64_t>::max();
  }
  // The CPU asks this for each block of each sample, where a general sort would be too slow.
  std::array<int, 3> axes{0, 1, 2};
  for (const int i : {0, 1, 0}) {
    if (steps[axes[i + 1]] < steps[axes[i]]) std::swap(axes[i], axes[i + 1]);
  }
  return axes;
}

std::array<int, 3> axes_by_stride(const Blocks& blocks, std::size_t block, int field) {
  const Box& box = blocks.boxes[block];
  if (field < 0) return axes_by_stride({.box = box, .strides = {1, 1, 1}});
  // A field that is repeated along an axis does not show in which order the others lie.
  const auto fills_block = [&](const std::vector<View>& views) {
    return block < views.size() && std::ranges::all_of(std::array{0, 1, 2}, [&](int axis) {
             return box.cells[axis] == 1 || views[block].strides[axis] != 0;
           });
  };
  auto leader = blocks.fields.begin() + field;
  if (!fills_block(*leader)) leader = std::ranges::find_if(blocks.fields, fills_block);
  if (leader == blocks.fields.end()) leader = blocks.fields.begin() + field;
  return axes_by_stride({.box = box, .strides = (*leader)[block].strides});
}

}  // namespace onepass::detail
