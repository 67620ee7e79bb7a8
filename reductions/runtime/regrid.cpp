#include "reductions/runtime/regrid.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "onepass/collective.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/runtime/directory.hpp"

namespace onepass::detail {
namespace {

/// Converts indices from one level to another.
class Rescaling {
 public:
  Rescaling(const Mesh& mesh, std::int64_t from, std::int64_t to) {
    const Index3 old = mesh.level(static_cast<int>(from)).ratio;
    const Index3 wanted = mesh.level(static_cast<int>(to)).ratio;
    for (int axis = 0; axis < 3; ++axis) {
      times_[axis] = std::max<std::int64_t>(wanted[axis] / old[axis], 1);
      over_[axis] = std::max<std::int64_t>(old[axis] / wanted[axis], 1);
    }
  }

  /// The first cell that a cell touches.
  [[nodiscard]] std::int64_t operator()(int axis, std::int64_t index) const {
    return index * times_[axis] / over_[axis];
  }

  /// All the cells that a box touches.
  [[nodiscard]] Box operator()(const Box& box) const {
    Box made;
    for (int axis = 0; axis < 3; ++axis) {
      made.first[axis] = (*this)(axis, box.first[axis]);
      made.cells[axis] = ((box.first[axis] + box.cells[axis]) * times_[axis] - 1) / over_[axis] +
                         1 - made.first[axis];
    }
    return made;
  }

 private:
  Index3 times_{};
  Index3 over_{};
};

/// Collective. This rank's boxes of one arrangement, with all that meet its boxes of the other.
std::vector<OwnedBlock> with_those_meeting(const Communicator& comm, const Mesh& mesh,
                                           std::vector<OwnedBlock> own,
                                           const std::vector<OwnedBlock>& others) {
  if (comm.size() == 1) return own;
  const Directory directory(comm, own, max_level + 1);
  std::vector<OwnedBlock> wanted;
  for (const auto& [level, list] : directory.kept()) {
    for (const OwnedBlock& other : others) {
      if (other.box.size() > 0)
        wanted.push_back({Rescaling(mesh, other.level, level)(other.box), level, comm.rank()});
    }
  }
  std::ranges::copy(directory.find(wanted), std::back_inserter(own));
  put_in_order(own);
  return own;
}

/// Finds the old boxes under or over a new one.
class Sources {
 public:
  Sources(const Mesh& mesh, const std::vector<OwnedBlock>& blocks) : mesh_(mesh) {
    for (const OwnedBlock& block : blocks) by_level_[block.level].push_back(block);
    for (const auto& [level, list] : by_level_) trees_.emplace(level, boxes_of(list));
  }

  /// Each is cut down to the part that the target needs.
  [[nodiscard]] std::vector<OwnedBlock> of(const OwnedBlock& target) const {
    std::vector<OwnedBlock> found;
    for (const auto& [level, list] : by_level_) {
      const Box wanted = Rescaling(mesh_, target.level, level)(target.box);
      for (const std::size_t i : trees_.at(level).overlapping(wanted))
        found.emplace_back(list[i]).box = Region(wanted).part_of(list[i].box);
    }
    return found;
  }

 private:
  const Mesh& mesh_;
  std::map<std::int64_t, std::vector<OwnedBlock>> by_level_;
  std::map<std::int64_t, BoxTree> trees_;
};

std::int64_t offset_in(const View& view, const Index3& cell) {
  std::int64_t offset = 0;
  for (int axis = 0; axis < 3; ++axis)
    offset += (cell[axis] - view.box.first[axis]) * view.strides[axis];
  return offset;
}

double value_in(const View& view, const Index3& cell) {
  return static_cast<const double*>(view.data)[offset_in(view, cell)];
}

/// Calls `visit` with the first cell of each row along x.
void each_row(const Box& box, const auto& visit) {
  for (std::int64_t z = 0; z < box.cells[2]; ++z) {
    for (std::int64_t y = 0; y < box.cells[1]; ++y)
      visit(Index3{box.first[0], box.first[1] + y, box.first[2] + z});
  }
}

/// It weighs the distances from the first value, so that equal values give exactly that value.
struct MeanByVolume {
  double origin = 0;
  double sum = 0;
  double volume = 0;

  void add(double value, double its_volume) {
    if (volume == 0 && std::isfinite(value)) origin = value;
    sum += (value - origin) * its_volume;
    volume += its_volume;
  }
};

/// A box of finer cells, with what is needed to average them.
struct FinerBox {
  FinerBox(const Mesh& mesh, const View& of, std::int64_t level, std::int64_t coarse_level)
      : values(of), to_coarse(mesh, level, coarse_level) {
    const auto number = static_cast<int>(level);
    const Index3 ratio = mesh.level(number).ratio;
    for (int axis = 0; axis < 3; ++axis) {
      for (std::int64_t i = 0; i < of.box.cells[axis]; ++i) {
        volumes[axis].push_back(
            mesh.metric(Metric::volume, axis, of.box.first[axis] + i, number, ratio));
      }
    }
  }

  View values;
  Rescaling to_coarse;
  std::array<std::vector<double>, 3> volumes;  ///< Each axis's factor of the cells' volumes.
};

}  // namespace

DenseBoxes::DenseBoxes(Backend backend, Memory where, const std::vector<Box>& boxes,
                       const std::array<int, 3>& axes) {
  Buffer buffer{.memory = where};
  std::vector<Placement> placements;
  placements.reserve(boxes.size());
  for (const Box& box : boxes) placements.push_back(append_box(buffer, box, Type::float64, axes));
  bytes = buffer.bytes;
  if (bytes > 0) memory = device_for(backend).allocate(bytes, where, false);
  for (const Placement& placement : placements)
    views.emplace_back(placement.view).data =
        static_cast<const char*>(memory.get()) + placement.offset;
}

Regrid::Round::Round(MPI_Comm comm, Backend backend, std::vector<Transfer> transfers)
    : exchange(comm, backend, std::move(transfers)), device(device_for(backend)) {
  if (exchange.message_bytes() > 0)
    messages = device.allocate(exchange.message_bytes(), exchange.message_memory(), false);
  exchange.set_messages(messages.get());
}

void Regrid::Round::run(const std::vector<View>& from, const std::vector<View>& to) {
  try {
    exchange.point({{}, {from}}, {{}, {to}}, nullptr);
    exchange.begin(nullptr);
  } catch (...) {
    exchange.finish(nullptr);
    throw;
  }
  exchange.finish(nullptr);
  device.wait(nullptr);
}

Regrid::Regrid(const Communicator& comm, const Mesh& mesh, Backend backend,
               const std::vector<OwnedBlock>& from, const std::vector<OwnedBlock>& to)
    : comm_(comm), mesh_(mesh), backend_(backend) {
  const std::vector<OwnedBlock> known_from = with_those_meeting(comm, mesh, from, to);
  const std::vector<OwnedBlock> known_to = with_those_meeting(comm, mesh, to, from);
  together(comm.get(), [&] { plan(known_from, known_to); });
}

void Regrid::plan(const std::vector<OwnedBlock>& from, const std::vector<OwnedBlock>& to) {
  const int rank = comm_.rank();
  const Sources sources(mesh_, from);
  std::vector<Transfer> staging;
  std::vector<Transfer> patching;
  std::vector<Transfer> copying;
  std::vector<Box> patch_boxes;
  for (const OwnedBlock& target : to) {
    if (target.box.size() == 0) continue;
    const bool incoming = target.rank == rank;
    Patch patch{target, {}};
    std::int64_t copied = 0;
    for (const OwnedBlock& source : sources.of(target)) {
      if (!incoming && source.rank != rank) continue;
      const Box& box = source.box;
      const bool stays = source.level == target.level;
      (stays ? copying : staging)
          .push_back({{static_cast<int>(source.rank), 0, source.position, box.first},
                      {static_cast<int>(target.rank), 0, stays ? target.position : staged_.size(),
                       box.first},
                      box.cells});
      if (stays) copied += box.size();
      if (stays || !incoming) continue;
      const Box part =
          Region(target.box).part_of(Rescaling(mesh_, source.level, target.level)(box));
      patch.block.box = patch.sources.empty() ? part : enclosing(patch.block.box, part);
      patch.sources.push_back(staged_.size());
      staged_.push_back(source);
    }
    if (!incoming || copied == target.box.size()) continue;
    if (mesh_.grid.partial) patch.block.box = target.box;
    const Box box = patch_boxes.emplace_back(patch.block.box);
    patching.push_back(
        {{rank, 0, patches_.size(), box.first}, {rank, 0, target.position, box.first}, box.cells});
    patches_.push_back(std::move(patch));
  }
  staged_values_ = {backend_, Memory::host, boxes_of(staged_)};
  patch_values_ = {backend_, Memory::host, patch_boxes};
  staging_.emplace(comm_.get(), backend_, std::move(staging));
  patching_.emplace(comm_.get(), backend_, std::move(patching));
  copying_.emplace(comm_.get(), backend_, std::move(copying));
}

void Regrid::carry(const std::vector<View>& from, const std::vector<View>& to) {
  together(comm_.get(), [&] {
    staging_->run(from, staged_values_.views);
    for (std::size_t i = 0; i < patches_.size(); ++i) fill(patches_[i], patch_values_.views[i]);
    patching_->run(patch_values_.views, to);
  });
  // A patch may enclose cells that are copied, so those come last.
  together(comm_.get(), [&] { copying_->run(from, to); });
}

void Regrid::fill(const Patch& patch, const View& values) const {
  auto* out = static_cast<double*>(const_cast<void*>(values.data));  // NOLINT: it is our own.
  std::fill_n(out, values.box.size(), not_a_number());
  const std::int64_t level = patch.block.level;
  std::vector<FinerBox> finer;
  // The level, z, y and x of each finer row, and its box. They are added up in this order.
  std::vector<std::array<std::int64_t, 5>> rows;
  for (const std::size_t i : patch.sources) {
    const OwnedBlock& source = staged_[i];
    const View& old = staged_values_.views[i];
    if (source.level > level) {
      each_row(source.box, [&](const Index3& first) {
        rows.push_back({source.level, first[2], first[1], first[0], std::ssize(finer)});
      });
      finer.emplace_back(mesh_, old, source.level, level);
      continue;
    }
    const Rescaling to_old(mesh_, level, source.level);
    const Box part = Region(values.box).part_of(Rescaling(mesh_, source.level, level)(source.box));
    each_row(part, [&](Index3 cell) {
      for (; cell[0] < part.first[0] + part.cells[0]; ++cell[0]) {
        out[offset_in(values, cell)] =
            value_in(old, {to_old(0, cell[0]), to_old(1, cell[1]), to_old(2, cell[2])});
      }
    });
  }
  if (rows.empty()) return;
  std::ranges::sort(rows);
  std::vector<MeanByVolume> means(values.box.size());
  for (const auto& [fine_level, z, y, first_x, number] : rows) {
    const auto& [old, to_coarse, volumes] = finer[number];
    const double area = volumes[1][y - old.box.first[1]] * volumes[2][z - old.box.first[2]];
    for (std::int64_t i = 0; i < old.box.cells[0]; ++i) {
      const Index3 coarse{to_coarse(0, first_x + i), to_coarse(1, y), to_coarse(2, z)};
      means[offset_in(values, coarse)].add(value_in(old, {first_x + i, y, z}),
                                           volumes[0][i] * area);
    }
  }
  for (std::size_t i = 0; i < means.size(); ++i) {
    if (means[i].volume != 0) out[i] = means[i].origin + means[i].sum / means[i].volume;
  }
}

}  // namespace onepass::detail
