#include "reductions/plan/domain.hpp"

#include <algorithm>
#include <utility>

#include "onepass/error.hpp"
#include "reductions/base/set_views.hpp"

namespace onepass::detail {

Placement Placement::part(const Box& box) const {
  Placement made = *this;
  for (int axis = 0; axis < 3; ++axis)
    made.offset +=
        (box.first[axis] - view.box.first[axis]) * view.strides[axis] * size_of(view.type);
  made.view.box = box;
  return made;
}

Placement append_box(Buffer& buffer, const Box& box, Type type, const std::array<int, 3>& axes,
                     const Extent& margin) {
  Placement whole{buffer.bytes, {.type = type, .memory = buffer.memory, .box = box}};
  if (box.size() == 0) return whole;
  whole.view.box = margin.around(box);
  double elements = 1;
  for (const int axis : axes) {
    whole.view.strides[axis] = static_cast<std::int64_t>(elements);
    elements *= static_cast<double>(whole.view.box.cells[axis]);
    if (elements > 0x1p48) throw InputError("the grid is too large for any machine's memory");
  }
  buffer.bytes += static_cast<std::size_t>(elements) * size_of(type);
  return whole.part(box);
}

Domain::Domain(std::string name, const Blocks* host, std::vector<const Buffer*> buffers)
    : Domain(std::move(name), Blocks{}, std::move(buffers)) {
  host_ = host;
}

Domain::Domain(std::string name, Blocks own, std::vector<const Buffer*> buffers)
    : describe([name = std::move(name)](const Region&) { return name; }),
      own_(std::move(own)),
      buffers_(std::move(buffers)) {}

void Domain::place(int field, const Buffer& buffer, std::vector<Placement> placements) {
  buffers_.resize(std::max<std::size_t>(buffers_.size(), field + 1));
  buffers_[field] = &buffer;
  placed_[field] = {std::move(placements)};
}

void Domain::redirect(int field, const void* data) {
  if (std::exchange(own_.fields[field][0].data, data) != data) own_.view_version = new_version();
}

const Blocks& Domain::blocks() {
  const Index3 periods = own_.periods;
  if (host_ != nullptr && placed_.empty() && periods == Index3{} && host_->sets == nullptr)
    return *host_;
  const bool outdated = host_ != nullptr && host_version_ != host_->view_version;
  if (outdated && host_version_ == 0) own_ = *host_;
  own_.periods = periods;
  if (own_.sets != nullptr)
    own_.layout_version = std::max(own_.layout_version, own_.sets->room_version);
  if (outdated) {
    host_version_ = host_->view_version;
    std::ranges::copy(host_->fields, own_.fields.begin());
    own_.view_version = new_version();
  }
  if (own_.fields.size() < buffers_.size())
    own_.fields.resize(buffers_.size(), std::vector<View>(own_.boxes.size()));
  for (auto& [field, placed] : placed_) {
    const char* data = buffers_[field]->data;
    if (std::exchange(placed.data, data) == data && !outdated) continue;
    std::ranges::transform(placed.placements, own_.fields[field].begin(), [&](Placement placement) {
      placement.view.data = data + placement.offset;
      return placement.view;
    });
    own_.view_version = new_version();
  }
  return own_;
}

}  // namespace onepass::detail
