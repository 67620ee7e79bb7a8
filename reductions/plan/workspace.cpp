#include "reductions/plan/workspace.hpp"

#include <algorithm>
#include <utility>

#include "onepass/error.hpp"

namespace onepass::detail {

TemporaryBytes lay_out_temporaries(Plan& plan) {
  struct Life {
    std::size_t first_step = SIZE_MAX;
    std::size_t last_step = 0;
  };
  std::map<const Buffer*, Life> lives;
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const auto use = [&](const Buffer* used) {
      for (const Buffer* buffer : {used, used->may_lie_in})
        lives[buffer] = {std::min(lives[buffer].first_step, i), i};
    };
    for (const Activity& activity : plan.steps[i]->activities) {
      std::ranges::for_each(activity.reads, use);
      std::ranges::for_each(activity.writes, use);
      if (activity.scratch != nullptr) use(activity.scratch);
    }
  }
  // Each buffer takes the lowest gap among those already placed that are alive at the same time.
  constexpr std::size_t alignment = 256;
  TemporaryBytes needed;
  std::multimap<std::size_t, const Buffer*> placed;
  for (Buffer& buffer : plan.buffers) {
    if (buffer.lifetime != Lifetime::temporary) continue;
    const std::pair kind(buffer.backend, buffer.memory);
    buffer.offset = 0;
    for (const auto& [start, other] : placed) {
      if (kind != std::pair(other->backend, other->memory) ||
          lives[other].last_step < lives[&buffer].first_step ||
          lives[&buffer].last_step < lives[other].first_step) {
        continue;
      }
      if (buffer.offset + buffer.bytes <= start) break;
      const std::size_t end = (start + other->bytes + alignment - 1) / alignment * alignment;
      buffer.offset = std::max(buffer.offset, end);
    }
    placed.emplace(buffer.offset, &buffer);
    needed[kind] = std::max({needed[kind], buffer.offset + buffer.bytes, std::size_t{1}});
  }
  return needed;
}

Workspace::~Workspace() {
  try {
    if (last_use_) last_use_->wait();
  } catch (
      const Error&) {  // NOLINT(bugprone-empty-catch): a GPU that has failed runs nothing more.
  }
}

void Workspace::admit(Plan& plan) {
  for (const std::shared_ptr<Step>& step : plan.steps) step->prepare();
  for (const auto& [kind, bytes] : lay_out_temporaries(plan)) {
    Pool& pool = pools_[kind];
    if (bytes <= pool.bytes) continue;
    Device& device = device_for(kind.first);
    if (last_use_) last_use_->wait();
    if (!last_use_ && kind.first == Backend::cuda) last_use_ = device.make_marker();
    pool = {device.allocate(bytes, kind.second, true), bytes};
  }
}

void Workspace::enter(Plan& plan, void* stream) {
  used_by_gpu_ = false;
  for (Buffer& buffer : plan.buffers) {
    if (buffer.lifetime != Lifetime::temporary) continue;
    buffer.data = pools_.at({buffer.backend, buffer.memory}).memory.get() + buffer.offset;
    used_by_gpu_ |= buffer.backend == Backend::cuda;
  }
  if (used_by_gpu_) last_use_->hold_back(stream);
}

void Workspace::leave(void* stream) {
  if (std::exchange(used_by_gpu_, false)) last_use_->record(stream);
}

}  // namespace onepass::detail
