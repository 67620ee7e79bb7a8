#include "reductions/base/blocks.hpp"

#include <algorithm>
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

std::array<int, 3> axes_by_stride(const Blocks& blocks, std::size_t block, int field) {
  std::array<int, 3> axes{0, 1, 2};
  std::ranges::sort(axes, {}, [&](int axis) {
    std::int64_t stride = field < 0 ? 0 : blocks.fields[field][block].strides[axis];
    if (blocks.boxes[block].cells[axis] == 1 || (stride == 0 && field >= 0))
      stride = std::numeric_limits<std::int64_t>::max();
    return std::pair(std::abs(stride), axis);
  });
  return axes;
}

}  // namespace onepass::detail
