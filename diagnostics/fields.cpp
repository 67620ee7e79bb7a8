#include "diagnostics/fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/runtime/cover.hpp"

namespace onepass::detail {

void Fields::add(const std::string& name) {
  names_.push_back(name);
  types_.push_back(Type::float64);
  ghosts_.emplace_back();
  blocks_.fields.emplace_back();
}

void Fields::set(int field, std::span<const View> views) {
  blocks_.fields[field].assign(views.begin(), views.end());
  if (!views.empty() && agreed_version_ == 0) types_[field] = views[0].type;
  ++blocks_.view_version;
}

void Fields::set_boxes(std::span<const Box> boxes) {
  host_boxes_.assign(boxes.begin(), boxes.end());
  boxes_given_ = true;
  ++blocks_.layout_version;
  ++blocks_.view_version;
}

void Fields::require(const Plan& plan) {
  // A tile reads the same halo of every field in it, whichever way each is differenced.
  for (const int field : plan.shifted_fields) ghosts_[field] = plan.reach;
}

void Fields::check_ghosts(const Plan& plan) const {
  for (const int field : plan.shifted_fields) {
    for (std::size_t block = 0; block < host_boxes_.size(); ++block)
      check_view(field, block, plan.reach);
  }
}

bool Fields::agree(const Communicator& comm, Backend wanted) {
  if (!boxes_given_ && !names_.empty()) {
    host_boxes_.clear();
    for (const View& view : blocks_.fields[0]) host_boxes_.push_back(view.box);
  } else if (!boxes_given_ && comm.rank() == 0) {
    host_boxes_ = {{grid_.origin, grid_.cells}};
  }
  check_all_boxes(comm);
  blocks_.boxes = host_boxes_;
  for (Box& box : blocks_.boxes) {
    for (int axis = 0; axis < 3; ++axis) box.first[axis] -= grid_.origin[axis];
  }

  // A rank without cells learns from the others: each field's type, then where the memory is.
  std::vector<int> seen(names_.size() + 1, -1);
  for (std::size_t field = 0; field < names_.size(); ++field) {
    for (const View& view : blocks_.fields[field]) {
      if (view.box.size() == 0) continue;
      seen[field] = static_cast<int>(view.type);
      seen.back() = std::max(seen.back(), static_cast<int>(view.memory));
    }
  }
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, seen.data(), static_cast<int>(seen.size()), MPI_INT,
                          MPI_MAX, comm.get()));
  const auto before = std::pair(types_, backend_);
  for (std::size_t field = 0; field < names_.size(); ++field) {
    if (seen[field] >= 0) types_[field] = static_cast<Type>(seen[field]);
  }
  if (wanted != Backend::automatic) {
    backend_ = wanted;
  } else if (seen.back() >= 0 || backend_ == Backend::automatic) {
    backend_ = seen.back() == static_cast<int>(Memory::device) ? Backend::cuda : Backend::cpu;
  }
  checked_version_ = 0;
  together(comm.get(), [&] { check(); });
  agreed_version_ = blocks_.layout_version;
  return before != std::pair(types_, backend_);
}

void Fields::check_all_boxes(const Communicator& comm) const {
  constexpr int words = sizeof(Box) / sizeof(std::int64_t);
  const int mine = words * static_cast<int>(host_boxes_.size());
  std::vector<int> counts(comm.rank() == 0 ? comm.size() : 0);
  check_mpi(MPI_Gather(&mine, 1, MPI_INT, counts.data(), 1, MPI_INT, 0, comm.get()));
  std::vector<int> starts(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
  std::vector<int> owners;
  for (int rank = 0; rank < std::ssize(counts); ++rank) {
    owners.insert(owners.end(), counts[rank] / words, rank);
  }
  std::vector<Box> boxes(owners.size());
  check_mpi(MPI_Gatherv(host_boxes_.data(), mine, MPI_INT64_T, boxes.data(), counts.data(),
                        starts.data(), MPI_INT64_T, 0, comm.get()));
  together(comm.get(), [&] {
    if (comm.rank() == 0) check_cover(grid_, boxes, owners);
  });
}

void Fields::check() {
  if (checked_version_ == blocks_.view_version) return;
  for (std::size_t field = 0; field < names_.size(); ++field) {
    if (blocks_.fields[field].size() != host_boxes_.size()) {
      throw InputError(fmt::format("field '{}' has {} views for this rank's {} blocks",
                                   names_[field], blocks_.fields[field].size(),
                                   host_boxes_.size()));
    }
    for (std::size_t block = 0; block < host_boxes_.size(); ++block) {
      check_view(field, block, ghosts_[field]);
    }
  }
  checked_version_ = blocks_.view_version;
}

void Fields::check_view(std::size_t field, std::size_t block, const Index3& ghosts) const {
  const View& view = blocks_.fields[field][block];
  const auto refuse = [&](const std::string& why) {
    throw InputError(
        fmt::format("field '{}', block {}: {}", names_[field], describe(view.box), why));
  };
  if (view.box != host_boxes_[block]) {
    refuse(
        fmt::format("expected block {}; all fields share their blocks, and only set_blocks() "
                    "changes them",
                    describe(host_boxes_[block])));
  }
  if (view.box.size() == 0) return;
  if (view.data == nullptr) refuse("its pointer is null");
  if (view.type != types_[field]) refuse("its type differs from that of the field's other views");
  if ((view.memory == Memory::device) != (backend_ == Backend::cuda)) {
    refuse(backend_ == Backend::cuda ? "it is in host memory, but the back end is cuda"
                                     : "it is in device memory, but the back end is cpu");
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (view.ghosts[axis] >= ghosts[axis]) continue;
    refuse(fmt::format("the derivatives need {} ghost cells along {}, and it has {}", ghosts[axis],
                       "xyz"[axis], view.ghosts[axis]));
  }
}

}  // namespace onepass::detail
