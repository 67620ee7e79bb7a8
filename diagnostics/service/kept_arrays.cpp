#include "diagnostics/service/kept_arrays.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/runtime/compute_node.hpp"

namespace onepass::detail {
namespace {

constexpr std::string_view start_of_name = "cells_";

/// A copy in host memory, which is pinned for a GPU's `reader`. `holder` can reach the original.
DenseBoxes host_copy(const std::vector<View>& views, Backend holder, Backend reader) {
  std::vector<Box> boxes(views.size());
  std::ranges::transform(views, boxes.begin(), &View::box);
  DenseBoxes copy(reader, Memory::host, boxes);
  std::vector<BoxCopy> copies;
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (boxes[i].size() > 0) copies.push_back({views[i], copy.views[i]});
  }
  const std::unique_ptr<BoxCopier> copier = device_for(holder).make_copier();
  copier->assign(copies, nullptr);
  copier->run({}, nullptr);
  device_for(holder).wait(nullptr);
  return copy;
}

}  // namespace

void KeptArrays::restore(const ServiceState& state, int rank) {
  for (const StateArray& saved : state.arrays) {
    if (!saved.name.starts_with(start_of_name)) continue;
    std::uint64_t key = 0;
    std::from_chars(&saved.name[start_of_name.size()], &saved.name[saved.name.size()], key, 16);
    std::vector<OwnedBlock> pieces;
    Array& array = arrays_[key];
    for (std::size_t i = 0; i < saved.pieces.size(); ++i) {
      pieces.push_back({saved.pieces[i].box, saved.levels.at(i), rank, i});
      array.backend = backend_for(saved.pieces[i].memory);
    }
    array.pieces = std::make_shared<std::vector<OwnedBlock>>(std::move(pieces));
    array.values.memory = state.memory;
    array.values.views = saved.pieces;
  }
}

std::int64_t KeptArrays::bytes() const {
  std::size_t total = 0;
  for (const auto& [key, array] : arrays_) total += array.values.bytes;
  return static_cast<std::int64_t>(total);
}

void KeptArrays::share(const KeptArrays& earlier) {
  earlier.last_use_->wait();
  arrays_ = earlier.lasting();
}

void KeptArrays::set_aside(const Communicator& comm) {
  ComputeNode(comm.get()).check_memory(static_cast<double>(bytes()));
  std::map<std::uint64_t, Array> copies;
  together(comm.get(), [&] {
    last_use_->wait();
    for (const auto& [key, array] : arrays_) {
      Array& copy = copies[key] = array;
      copy.values = host_copy(array.values.views, array.backend, array.backend);
      copy.values.bytes = 0;  // So arrange() takes it for a restored one.
    }
  });
  set_aside_ = std::move(copies);
}

void KeptArrays::take_back() {
  last_use_->wait();
  arrays_ = std::exchange(set_aside_, {});
}

std::vector<double> KeptArrays::refinement_of(const Mesh& mesh) {
  std::vector<double> ratios;
  for (const Index3& ratio : mesh.geometry.refinement) {
    for (const std::int64_t along_axis : ratio) ratios.push_back(static_cast<double>(along_axis));
  }
  return ratios;
}

void KeptArrays::check_levels(const Mesh& mesh, const std::vector<double>& refinement) const {
  std::int64_t levels = 0;
  for (const auto& [key, array] : arrays_) {
    for (const OwnedBlock& piece : *array.pieces) levels = std::max(levels, piece.level);
  }
  // The last ratio serves all further levels.
  const auto extended = [&](std::vector<double> ratios) {
    while (!ratios.empty() && std::ssize(ratios) < 3 * levels) ratios.push_back(ratios.end()[-3]);
    ratios.resize(3 * levels);
    return ratios;
  };
  if (extended(refinement) == extended(refinement_of(mesh))) return;
  throw InputError(fmt::format(
      "the saved state has averaged fields on level {}, so the geometry must have the same ratios "
      "of refinement up to there as it had then",
      levels));
}

void KeptArrays::arrange(const Communicator& comm, const Mesh& mesh, Backend backend,
                         std::vector<OwnedBlock> pieces, const std::array<int, 3>& axes) {
  last_use_->wait();
  std::erase_if(arrays_,
                [&](const auto& own) { return std::ranges::count(keys_, own.first) == 0; });
  if (keys_.empty()) return;
  const Pieces wanted = std::make_shared<std::vector<OwnedBlock>>(std::move(pieces));
  const auto is_same = [](const OwnedBlock& a, const OwnedBlock& b) {
    return a.box == b.box && a.level == b.level;
  };
  Pieces planned_from;
  std::optional<Regrid> regrid;
  // One array moves at a time, so a regrid needs room for only one more.
  for (const std::uint64_t key : keys_) {
    const auto old = arrays_.find(key);
    const bool is_new = old == arrays_.end();
    // A restored array has no bytes of its own.
    bool stays = !is_new && old->second.backend == backend &&
                 (old->second.values.bytes > 0 || wanted->empty()) &&
                 std::ranges::equal(*old->second.pieces, *wanted, is_same);
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &stays, 1, MPI_C_BOOL, MPI_LAND, comm.get()));
    if (stays) {
      old->second.pieces = wanted;
      continue;
    }
    Array made{wanted, backend, {}};
    DenseBoxes source;
    together(comm.get(), [&] {
      try {
        made.values = {backend, memory_of(backend), boxes_of(*wanted), axes};
      } catch (const std::exception& error) {
        throw InputError(fmt::format(
            "the time functions of fields need {} arrays with 8 bytes for each cell, and there is "
            "no room for them: {}",
            keys_.size(), error.what()));
      }
      if (!is_new) {
        const Array& own = old->second;
        source = own.backend == backend ? own.values
                                        : host_copy(own.values.views, own.backend, Backend::cuda);
      } else if (made.values.bytes > 0) {
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is our own.
        device_for(backend).fill_with_zeros(const_cast<void*>(made.values.memory.get()),
                                            made.values.bytes, nullptr);
        device_for(backend).wait(nullptr);
      }
    });
    if (!is_new && std::exchange(planned_from, old->second.pieces) != old->second.pieces)
      regrid.emplace(comm, mesh, backend, *planned_from, *wanted);
    if (!is_new) regrid->carry(source.views, made.values.views);
    arrays_[key] = std::move(made);
  }
  together(comm.get(), [&] { last_use_ = device_for(backend).make_marker(); });
}

void KeptArrays::lend(ServiceState& state) const {
  last_use_->wait();
  for (const auto& [key, array] : lasting()) {
    StateArray& lent = state.arrays.emplace_back();
    lent.name = fmt::format("{}{:016x}", start_of_name, key);
    lent.pieces = array.values.views;
    for (const OwnedBlock& piece : *array.pieces)
      lent.levels.push_back(static_cast<int>(piece.level));
  }
}

void KeptArrays::enter(void* stream) const {
  if (!keys_.empty()) last_use_->hold_back(stream);
}

void KeptArrays::leave(void* stream) const {
  if (!keys_.empty()) last_use_->record(stream);
}

}  // namespace onepass::detail
