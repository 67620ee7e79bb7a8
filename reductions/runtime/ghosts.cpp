#include "reductions/runtime/ghosts.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "reductions/base/boxes.hpp"

namespace onepass::detail {
namespace {

/// The steps of a fill.
enum Step : int { copying, unpacking };

// Boxes here count a field's values. Along an axis on whose faces it lies, value i is on the lower
// face of cell i, so a grid of n cells has the values 0 to n.

bool on_faces(const Ghosts::Field& field, int axis) {
  return field.location[axis] != Place::centre;
}

/// What a block's copy holds.
Box padded(const Ghosts::Field& field, Box box) {
  for (int axis = 0; axis < 3 && box.size() > 0; ++axis) {
    box.first[axis] += field.extent.low[axis];
    box.cells[axis] += field.extent.high[axis] - field.extent.low[axis];
  }
  return box;
}

/// The values that a block gives to all others: one face of each cell, and the grid's outermost
/// face if the host has it.
Box owned(const Mesh& mesh, const Ghosts::Field& field, Box box) {
  for (int axis = 0; axis < 3 && box.size() > 0; ++axis) {
    const Place place = field.location[axis];
    const bool at_end = place == Place::lower_face
                            ? box.first[axis] + box.cells[axis] == mesh.grid.cells[axis]
                            : place == Place::upper_face && box.first[axis] == 0;
    const bool one_more = at_end && field.has_end_faces[axis];
    box.cells[axis] += one_more ? 1 : 0;
    box.first[axis] += place == Place::upper_face && !one_more ? 1 : 0;
  }
  return box;
}

/// The values that a block takes from itself. A face that it has is used, even if its neighbour has
/// another value there, so that a copy holds just what a diagnostic without derivatives reads.
Box kept(const Mesh& mesh, const Ghosts::Field& field, const Box& box) {
  Box own = owned(mesh, field, box);
  for (int axis = 0; axis < 3; ++axis) {
    if (!on_faces(field, axis) || !field.has_all_faces[axis]) continue;
    own.first[axis] = box.first[axis];
    own.cells[axis] = box.cells[axis] + 1;
  }
  return own;
}

/// A part of a padded box, and how far it lies from the values inside the grid that it repeats.
struct Repeat {
  Box box;
  Index3 shift{};
};

/// Cuts a padded box where the periodic axes wrap around, and drops what lies beyond walls.
std::vector<Repeat> repeats_in(const Mesh& mesh, const Ghosts::Field& field, const Box& box) {
  std::vector<Repeat> parts{{box}};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t n = mesh.grid.cells[axis];
    const bool both_ends = on_faces(field, axis) && field.has_end_faces[axis];
    const std::int64_t lowest = field.location[axis] == Place::upper_face && !both_ends ? 1 : 0;
    const std::int64_t most_turns = mesh.periodic(axis) ? max_reach * 2 / n + 2 : 0;
    for (const Repeat& part : std::exchange(parts, {})) {
      for (std::int64_t turn = -most_turns; turn <= most_turns; ++turn) {
        Region period;
        period.first[axis] = lowest + turn * n + (both_ends && turn > 0 ? 1 : 0);
        period.end[axis] = lowest + (turn + 1) * n + (both_ends && turn >= 0 ? 1 : 0);
        Repeat piece{period.part_of(part.box), part.shift};
        piece.shift[axis] = turn * n;
        if (piece.box.size() > 0) parts.push_back(piece);
      }
    }
  }
  return parts;
}

Index3 difference(const Index3& a, const Index3& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

View part_of(const View& view, const Box& box) {
  return moved(view, difference(box.first, view.box.first), box);
}

}  // namespace

/// Each end has its rank, and its place among that rank's blocks.
struct Ghosts::Transfer {
  const Field* field;
  std::pair<int, std::size_t> from;
  std::pair<int, std::size_t> to;
  Box box;        ///< Where it arrives.
  Index3 offset;  ///< Where it starts in its source.
};

Ghosts::Batch::Batch(Type type, Backend backend)
    : job(graph, plan_passes(graph, {.stores = {{1, graph.field(0)}}}), backend,
          {{type, Type::float64}, true}),
      blocks{.fields = std::vector<std::vector<View>>(2)} {}

void Ghosts::Batch::add(const View& from, const View& to) {
  blocks.boxes.push_back({{}, to.box.cells});
  blocks.fields[0].push_back(from);
  blocks.fields[1].push_back(to);
}

void Ghosts::Batch::run(void* stream) {
  job.executor->begin(job.next_slot(), stream);
  job.executor->launch(0, blocks, {});
  job.executor->end();
}

Ghosts::Ghosts(const Communicator& comm, const Mesh& mesh, const std::vector<OwnedBlock>& all,
               const Blocks& blocks, const std::vector<Field>& fields, Backend backend)
    : comm_(comm), mesh_(mesh), backend_(backend) {
  std::vector<Transfer> transfers;
  for (const Field& field : fields) {
    make_copies(blocks, field);
    std::ranges::copy(find_transfers(all, field), std::back_inserter(transfers));
  }
  route(transfers);
  requests_.reserve(outgoing_.size() + incoming_.size());
}

Allocation Ghosts::allocate(std::size_t values, Memory memory) const {
  const std::size_t bytes = values * sizeof(double);
  if (backend_ == Backend::cuda) return gpu_allocation(bytes, memory);
  // What lies beyond a wall is loaded, though never used. Left as it comes, it might be slow.
  Allocation zeros(static_cast<char*>(std::calloc(values + 1, sizeof(double))), std::free);
  if (!zeros) throw std::bad_alloc();
  return zeros;
}

Ghosts::Batch& Ghosts::batch(int step, Type type) {
  return batches_.try_emplace({step, type}, type, backend_).first->second;
}

void Ghosts::make_copies(const Blocks& blocks, const Field& field) {
  std::size_t values = 0;
  for (const Box& box : blocks.boxes) values += padded(field, box).size();
  const auto* next =
      reinterpret_cast<const double*>(memory_.emplace_back(allocate(values, Memory::device)).get());
  std::vector<View>& copies = copies_[field.index];
  for (std::size_t block = 0; block < blocks.boxes.size(); ++block) {
    View& copy = copies.emplace_back(View{.data = next, .box = padded(field, blocks.boxes[block])});
    std::int64_t stride = 1;
    for (const int axis : axes_by_stride(blocks, block, field.index)) {
      copy.strides[axis] = std::exchange(stride, stride * copy.box.cells[axis]);
    }
    next += stride;
  }
}

/// Those from and to this rank, in an order on which all ranks agree.
std::vector<Ghosts::Transfer> Ghosts::find_transfers(const std::vector<OwnedBlock>& all,
                                                     const Field& field) const {
  const auto of_rank = [&](std::int64_t rank) {
    return std::span(std::ranges::lower_bound(all, rank, {}, &OwnedBlock::rank),
                     std::ranges::upper_bound(all, rank, {}, &OwnedBlock::rank));
  };
  const auto end_of = [&](const OwnedBlock& block) {
    return std::pair(static_cast<int>(block.rank),
                     static_cast<std::size_t>(&block - of_rank(block.rank).data()));
  };
  std::vector<Box> given;
  given.reserve(all.size());
  for (const OwnedBlock& block : all) given.push_back(owned(mesh_, field, block.box));
  const BoxTree tree(given);
  std::vector<Transfer> transfers;
  for (const OwnedBlock& to : all) {
    if (to.box.size() == 0) continue;
    const auto add = [&](const OwnedBlock& from, const Box& box, const Index3& shift) {
      if (from.rank != comm_.rank() && to.rank != comm_.rank()) return;
      const Index3 offset = difference(difference(box.first, shift), from.box.first);
      transfers.push_back({&field, end_of(from), end_of(to), box, offset});
    };
    const Box own = kept(mesh_, field, to.box);
    add(to, own, {});
    for (const auto& [wanted, shift] : repeats_in(mesh_, field, padded(field, to.box))) {
      const Box inside{difference(wanted.first, shift), wanted.cells};
      for (const std::size_t from : tree.overlapping(inside)) {
        Box box = Region(given[from]).part_of(inside);
        for (int axis = 0; axis < 3; ++axis) box.first[axis] += shift[axis];
        for (const Box& piece : without(box, own)) add(all[from], piece, shift);
      }
    }
  }
  return transfers;
}

void Ghosts::route(const std::vector<Transfer>& transfers) {
  const int own = comm_.rank();
  std::map<std::pair<int, int>, std::size_t> sizes;
  for (const Transfer& transfer : transfers)
    sizes[{transfer.from.first, transfer.to.first}] += transfer.box.size();
  std::map<std::pair<int, int>, double*> next;
  for (const auto& [ranks, size] : sizes) {
    const auto [from, to] = ranks;
    if (from == to) continue;
    next[ranks] =
        reinterpret_cast<double*>(memory_.emplace_back(allocate(size, Memory::host)).get());
    (from == own ? outgoing_[to] : incoming_[from]) = std::span(next[ranks], size);
  }
  for (const auto& [field, from, to, box, offset] : transfers) {
    double*& place = next[{from.first, to.first}];
    const View message = dense_view(
        Memory::host, from.first == to.first ? nullptr : std::exchange(place, place + box.size()),
        box);
    const View destination =
        to.first == own ? part_of(copies_.at(field->index)[to.second], box) : message;
    Batch& mover =
        from.first == own ? batch(copying, field->type) : batch(unpacking, Type::float64);
    if (from.first == own)
      sources_.push_back({&mover, mover.blocks.boxes.size(), field->index, from.second, offset});
    mover.add(message, destination);
  }
}

void Ghosts::point_to_copies(Blocks& blocks) const {
  for (const auto& [field, copies] : copies_) {
    for (std::size_t block = 0; block < copies.size(); ++block) {
      blocks.fields[field][block] = part_of(copies[block], blocks.boxes[block]);
    }
  }
}

void Ghosts::fill(const Blocks& blocks, void* stream, bool work) {
  std::exception_ptr failure;
  const auto run_steps = [&](Step step, bool then_wait) {
    try {
      for (auto& [key, steps] : batches_) {
        if (work && !failure && key.first == step) steps.run(stream);
      }
      if (then_wait && backend_ == Backend::cuda) wait_for_stream(stream);
    } catch (...) {
      failure = std::current_exception();
    }
  };
  if (work && std::exchange(view_version_, blocks.view_version) != blocks.view_version) {
    for (const auto& [mover, entry, field, block, offset] : sources_) {
      mover->blocks.fields[0][entry] =
          moved(blocks.fields[field][block], offset, mover->blocks.boxes[entry]);
      ++mover->blocks.view_version;
    }
  }
  run_steps(copying, !outgoing_.empty() || !incoming_.empty());
  requests_.clear();
  for (const auto& [rank, values] : incoming_) {
    check_mpi(MPI_Irecv(values.data(), static_cast<int>(values.size()), MPI_DOUBLE, rank, 0,
                        comm_.get(), &requests_.emplace_back()));
  }
  for (const auto& [rank, values] : outgoing_) {
    check_mpi(MPI_Isend(values.data(), static_cast<int>(values.size()), MPI_DOUBLE, rank, 0,
                        comm_.get(), &requests_.emplace_back()));
  }
  check_mpi(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
  run_steps(unpacking, false);
  if (failure) std::rethrow_exception(failure);
}

void Ghosts::release() {
  // The next fill starts with this batch, which waits for its last end() if the stream differs.
  if (!batches_.empty()) batches_.begin()->second.job.executor->end();
}

}  // namespace onepass::detail
