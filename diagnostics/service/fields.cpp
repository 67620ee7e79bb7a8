#include "diagnostics/service/fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/mesh/locator.hpp"
#include "reductions/runtime/ghosts.hpp"

namespace onepass::detail {

void Fields::add(const std::string& name, const Location& location) {
  fields_.push_back({name, location});
}

void Fields::follow(const Fields& earlier) {
  for (const StoredField& field : earlier.fields_)
    fields_.push_back({field.name, field.location, field.views, field.type});
  if (earlier.boxes_given_) set_boxes(earlier.host_boxes_, earlier.levels_);
  backend_ = earlier.backend_;
  uses_kept_ = earlier.uses_kept_;
}

void Fields::set(int field, std::span<const View> views) {
  if (std::ranges::equal(fields_[field].views, views)) return;
  fields_[field].views.assign(views.begin(), views.end());
  fields_[field].is_checked = false;
  if (!views.empty() && agreed_version_ == 0) fields_[field].type = views[0].type;
  blocks_.view_version = new_version();
}

void Fields::set_boxes(std::span<const Box> boxes, std::span<const int> levels) {
  host_boxes_.assign(boxes.begin(), boxes.end());
  levels_.assign(levels.begin(), levels.end());
  boxes_given_ = true;
  blocks_.layout_version = new_version();
  blocks_.view_version = new_version();
}

std::vector<Box> Fields::find_boxes() const {
  if (boxes_given_) return host_boxes_;
  const Grid& grid = mesh_->grid;
  if (fields_.empty()) return std::vector(comm_.rank() == 0 ? 1 : 0, Box{grid.origin, grid.cells});
  std::vector<Box> boxes(fields_[0].views.size());
  for (std::size_t block = 0; block < boxes.size(); ++block) {
    for (int axis = 0; axis < 3; ++axis) {
      // The first centred field decides, unless it has one cell and may thus be repeated.
      const Box* own = nullptr;
      for (const StoredField& field : fields_) {
        if (field.location[axis] != Place::centre || block >= field.views.size()) continue;
        const Box& box = field.views[block].box;
        if (own == nullptr || box.cells[axis] != 1) own = &box;
        if (box.cells[axis] != 1) break;
      }
      if (own == nullptr) own = &fields_[0].views[block].box;
      boxes[block].first[axis] = own->first[axis];
      boxes[block].cells[axis] = own->cells[axis];
    }
  }
  return boxes;
}

std::map<int, Extent> Fields::readable(bool everywhere) const {
  if (mesh_->geometry.make_ghosts) return {};
  const std::vector<Box> boxes = find_boxes();
  // Each field has six numbers: how far it reaches down along each axis, and then how far up.
  std::vector<std::int64_t> reaches(6 * fields_.size(), INT_MAX);
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    for (std::size_t block = 0; block < std::min(boxes.size(), fields_[i].views.size()); ++block) {
      const Extent extent = fields_[i].readable(block, boxes[block]);
      for (int axis = 0; axis < 3 && boxes[block].size() > 0; ++axis) {
        reaches[6 * i + axis] = std::min(reaches[6 * i + axis], -extent.low[axis]);
        reaches[6 * i + 3 + axis] = std::min(reaches[6 * i + 3 + axis], extent.high[axis]);
      }
    }
  }
  if (everywhere) {
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, reaches.data(), static_cast<int>(reaches.size()),
                            MPI_INT64_T, MPI_MIN, comm_.get()));
  }
  std::map<int, Extent> extents;
  for (int i = 0; i < std::ssize(fields_); ++i) {
    const std::int64_t* own = &reaches[6 * i];
    extents[i] = {{-own[0], -own[1], -own[2]}, {own[3], own[4], own[5]}};
  }
  return extents;
}

void Fields::require_blocks(const Graph& graph, const PassPlan& passes) {
  if (needs_.include(graph, passes)) blocks_.layout_version = new_version();
}

void Fields::want_kept(std::vector<std::uint64_t> keys) {
  kept_.want(std::move(keys));
  blocks_.layout_version = new_version();
}

void Fields::use_kept() {
  if (kept_.size() > 0 && !std::exchange(uses_kept_, true)) blocks_.layout_version = new_version();
}

void Fields::require(const Graph& graph, const PassPlan& passes) {
  require_blocks(graph, passes);
  for (const auto& [index, extent] : passes.extents) {
    if (!graph.is_kept(index)) fields_[index].required.include(extent);
  }
  for (const auto& [index, extent] : passes.interpolated) {
    if (!graph.is_kept(index)) fields_[index].interpolated = extent;
    interpolates_kept_ |= graph.is_kept(index);
  }
  for (const Pass& pass : passes.passes) {
    for (const Group& group : pass.groups) {
      numbers_cells_ |= group.count[Accumulator::LeastCell] > 0 && group.region == Region{};
    }
  }
}

bool Fields::agree(Backend wanted) {
  const std::pair before(types(), backend_);
  arrange_blocks();
  agree_on_fields(wanted);
  agree_on_shape();
  arrange_kept();
  for (StoredField& field : fields_) field.is_checked = false;
  blocks_.sets = sets_.empty() ? nullptr : &sets_.views;
  located_with_.reset();
  together(comm_.get(), [&] {
    sets_.settle(backend_);
    check();
  });
  agreed_version_ = blocks_.layout_version;
  return before != std::pair(types(), backend_);
}

void Fields::arrange_blocks() {
  std::vector<OwnedBlock> own;
  together(comm_.get(), [&] {
    for (int axis = 0; axis < 3 && !boxes_given_ && !fields_.empty(); ++axis) {
      const auto is_centred = [&](const StoredField& field) {
        return field.location[axis] == Place::centre;
      };
      if (std::ranges::any_of(fields_, is_centred)) continue;
      throw InputError(fmt::format(
          "every field lies on {} faces, so set_blocks() must give the cells", "xyz"[axis]));
    }
    host_boxes_ = find_boxes();
    if (levels_.empty()) levels_.resize(host_boxes_.size());
    if (levels_.size() != host_boxes_.size()) {
      throw InputError(fmt::format("set_blocks() has {} levels for {} blocks", levels_.size(),
                                   host_boxes_.size()));
    }
    for (std::size_t block = 0; block < host_boxes_.size(); ++block) {
      Box& box = own.emplace_back(OwnedBlock{host_boxes_[block], levels_[block], comm_.rank()}).box;
      for (int axis = 0; axis < 3; ++axis) box.first[axis] -= mesh_->grid.origin[axis];
    }
  });
  hierarchy_ = arrange(comm_, *mesh_, std::move(own), numbers_cells_, needs_);
  blocks_.boxes = hierarchy_.pieces;
  std::vector<int> levels;
  levels.reserve(hierarchy_.parents.size());
  for (const std::size_t parent : hierarchy_.parents) levels.push_back(levels_[parent]);
  together(comm_.get(), [&] { mesh_->tabulate(blocks_, levels); });
  blocks_.view_version = new_version();
}

/// Collective. The ranks pool what their views show, since a rank without cells has no views.
void Fields::agree_on_fields(Backend wanted) {
  // For each field: its type, the axes along which some block lacks a face, and those along which
  // that is the grid's outermost. Last comes where the memory is.
  constexpr std::size_t each = 7;
  std::vector<int> seen(each * fields_.size() + 1, -1);
  if (sets_.has_particles_in(Memory::device)) seen.back() = static_cast<int>(Memory::device);
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    int* own = &seen[each * i];
    for (std::size_t block = 0; block < std::min(host_boxes_.size(), fields_[i].views.size());
         ++block) {
      const Box& box = host_boxes_[block];
      if (box.size() == 0) continue;
      own[0] = static_cast<int>(fields_[i].views[block].type);
      seen.back() = std::max(seen.back(), static_cast<int>(fields_[i].views[block].memory));
      const Extent has = fields_[i].readable(block, box);
      for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t first = box.first[axis] - mesh_->grid.origin[axis];
        const bool lacks_lower = has.low[axis] > 0;
        const bool lacks_upper = has.high[axis] < fields_[i].own_faces().high[axis];
        if (lacks_lower || lacks_upper) own[1 + axis] = 1;
        if ((lacks_lower && first == 0) ||
            (lacks_upper && first + box.cells[axis] == mesh_->grid.cells[axis])) {
          own[4 + axis] = 1;
        }
      }
    }
  }
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, seen.data(), static_cast<int>(seen.size()), MPI_INT,
                          MPI_MAX, comm_.get()));
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    StoredField& field = fields_[i];
    const int* own = &seen[each * i];
    if (own[0] >= 0) field.type = static_cast<Type>(own[0]);
    for (int axis = 0; axis < 3; ++axis) {
      field.has_all_faces[axis] = own[1 + axis] < 0;
      field.has_end_faces[axis] = own[4 + axis] < 0;
    }
  }
  if (wanted != Backend::automatic) {
    backend_ = wanted;
  } else if (seen.back() >= 0 || backend_ == Backend::automatic) {
    backend_ = seen.back() == static_cast<int>(Memory::device) ? Backend::cuda : Backend::cpu;
  }
}

/// Collective.
void Fields::agree_on_shape() {
  // The longest extent of any block along each axis, and then the longest stride.
  std::array<std::int64_t, 6> most{};
  for (const StoredField& field : fields_) {
    for (const View& view : field.views) {
      for (int axis = 0; axis < 3 && view.box.size() > 0; ++axis) {
        most[axis] = std::max(most[axis], view.box.cells[axis]);
        most[3 + axis] = std::max(most[3 + axis], std::abs(view.strides[axis]));
      }
    }
  }
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, most.data(), 6, MPI_INT64_T, MPI_MAX, comm_.get()));
  shape_.cells = {most[0], most[1], most[2]};
  shape_.axes = axes_by_stride({.box = {{}, shape_.cells}, .strides = {most[3], most[4], most[5]}});
}

/// Collective.
void Fields::arrange_kept() {
  blocks_.fields.resize(fields_.size());
  blocks_.fields.resize(fields_.size() + kept_.size(), std::vector<View>(blocks_.boxes.size()));
  if (!uses_kept_ && kept_.is_empty()) return;
  std::vector<OwnedBlock> pieces;
  for (std::size_t i = 0; i < blocks_.boxes.size(); ++i)
    pieces.push_back({blocks_.boxes[i], levels_[hierarchy_.parents[i]], comm_.rank(), i});
  kept_.arrange(comm_, *mesh_, backend_, std::move(pieces), shape_.axes);
  for (std::size_t i = 0; i < kept_.size(); ++i)
    blocks_.fields[fields_.size() + i] = kept_.views(i);
}

void Fields::check_views(const StoredField& field, const Extent& read) const {
  if (field.views.size() != host_boxes_.size()) {
    throw InputError(fmt::format("field '{}' has {} views for this rank's {} blocks", field.name,
                                 field.views.size(), host_boxes_.size()));
  }
  for (std::size_t block = 0; block < host_boxes_.size(); ++block) {
    field.check(block, host_boxes_[block], read, *mesh_,
                backend_ == Backend::cuda ? Memory::device : Memory::host);
  }
}

Index3 Fields::spare_ghosts() const {
  // On a refined grid, a block's ghost cells may lie where another level has to serve.
  if (mesh_->geometry.make_ghosts || mesh_->refined() || interpolates_kept_) return {};
  Index3 spare{max_reach, max_reach, max_reach};
  for (const StoredField& field : fields_) {
    for (std::size_t block = 0; field.interpolated && block < host_boxes_.size(); ++block) {
      if (host_boxes_[block].size() == 0) continue;
      const Extent has = field.readable(block, host_boxes_[block]);
      for (int axis = 0; axis < 3; ++axis) {
        spare[axis] = std::min({spare[axis], field.interpolated->low[axis] - has.low[axis],
                                has.high[axis] - field.interpolated->high[axis]});
      }
    }
  }
  return spare;
}

void Fields::check() {
  sets_.check();
  bool changed = !located_with_;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (fields_[i].is_checked) continue;
    check_views(fields_[i], fields_[i].required);
    blocks_.fields[i].resize(blocks_.boxes.size());
    for (std::size_t piece = 0; piece < blocks_.boxes.size(); ++piece) {
      blocks_.fields[i][piece] =
          fields_[i].view_of(hierarchy_.parents[piece], host_boxes_[hierarchy_.parents[piece]],
                             blocks_.boxes[piece], mesh_->grid.origin);
    }
    fields_[i].is_checked = changed = true;
  }
  if (sets_.empty() || !changed) return;
  const Index3 spare = spare_ghosts();
  if (std::exchange(located_with_, spare) != spare)
    tabulate_locator(*mesh_, blocks_, spare, sets_.views);
}

void Fields::check(const PassPlan& passes) {
  check();
  for (const auto& [index, extent] : passes.extents) {
    if (index < std::ssize(fields_)) check_views(fields_[index], extent);
  }
}

Setting Fields::setting() {
  return {comm_.get(), comm_.rank(),     comm_.size(), *mesh_,
          backend_,    hierarchy_.known, blocks_,      transforms_};
}

Domain& Fields::add_cells(Plan& plan, const Setting& setting,
                          const CompiledPasses& compiled) const {
  std::vector<const Buffer*> buffers;
  for (const StoredField& field : fields_)
    buffers.push_back(&plan.add({field.name, Lifetime::borrowed}));
  buffers.resize(compiled.graph.scratch_field - 1,
                 &plan.add({"the averaged fields", Lifetime::borrowed}));
  buffers.push_back(&plan.add({"the destination", Lifetime::borrowed}));
  Domain& cells = plan.add(Domain("the cells", &setting.blocks, buffers));
  if (!mesh_->geometry.make_ghosts) return cells;
  std::vector<GhostField> read;
  for (auto [index, extent] : compiled.passes.extents) {
    if (compiled.graph.is_kept(index)) {
      read.push_back({index, Type::float64, extent, {}, {true, true, true}, {}, true});
      continue;
    }
    const StoredField& field = fields_[index];
    extent.include(field.own_faces());
    read.push_back(
        {index, field.type, extent, field.location, field.has_all_faces, field.has_end_faces});
  }
  return add_ghost_cells(plan, setting, cells, std::move(read));
}

Target Fields::target() const { return {types(), comm_.size() == 1, false, shape_}; }

std::vector<Type> Fields::types() const {
  std::vector<Type> types(fields_.size() + kept_.size(), Type::float64);
  std::ranges::transform(fields_, types.begin(), &StoredField::type);
  return types;
}

std::vector<View> Fields::in_pieces(std::span<const View> views) const {
  const StoredField whole{.views = {views.begin(), views.end()}};
  std::vector<View> pieces;
  pieces.reserve(blocks_.boxes.size());
  for (std::size_t piece = 0; piece < blocks_.boxes.size(); ++piece) {
    pieces.push_back(whole.view_of(hierarchy_.parents[piece],
                                   host_boxes_[hierarchy_.parents[piece]], blocks_.boxes[piece],
                                   mesh_->grid.origin));
  }
  return pieces;
}

}  // namespace onepass::detail
