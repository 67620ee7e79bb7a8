#include "reductions/runtime/ghosts.hpp"

#include <algorithm>
#include <utility>

namespace onepass::detail {
namespace {

/// The steps of a fill. Walls follow, axis by axis.
enum Step : int { copying, unpacking, first_wall };

/// Of one source, a copy. Of n, the first plus the weighted differences of the others from it,
/// whose weights are the next n - 1 fields.
Plan plan_batch(Graph& graph, int sources) {
  const NodeId first = graph.field(0);
  NodeId total = first;
  for (int i = 1; i < sources; ++i) {
    const NodeId change = graph.operate(Op::subtract, graph.field(i), first);
    total = graph.operate(Op::add, total,
                          graph.operate(Op::multiply, change, graph.field(sources + i - 1)));
  }
  return make_plan(graph, {.stores = {{2 * sources - 1, total}}});
}

Target target_of(int sources, Type type) {
  Target target{std::vector(2 * sources, Type::float64), true};
  target.types[0] = type;
  return target;
}

/// How many values a field has along an axis, ghosts and repeats aside.
std::int64_t points(const Mesh& mesh, const Ghosts::Field& field, int axis) {
  return mesh.grid.cells[axis] +
         (field.location[axis] != Place::centre && !mesh.periodic(axis) ? 1 : 0);
}

/// What a block's copy holds. Where that passes a wall, it has the values to extrapolate from, too.
Box padded(const Mesh& mesh, const Ghosts::Field& field, Box box) {
  for (int axis = 0; axis < 3 && box.size() > 0; ++axis) {
    std::int64_t first = box.first[axis] + field.extent.low[axis];
    std::int64_t end = box.first[axis] + box.cells[axis] + field.extent.high[axis];
    const std::int64_t all = points(mesh, field, axis);
    const std::int64_t nearest = std::min<std::int64_t>(mesh.grid.order + 1, all);
    if (!mesh.periodic(axis) && first < 0) end = std::max(end, nearest);
    if (!mesh.periodic(axis) && end > all) first = std::min(first, all - nearest);
    box.first[axis] = first;
    box.cells[axis] = end - first;
  }
  return box;
}

/// The values that a block gives to all: each cell's own face, and a wall's.
Box owned(const Mesh& mesh, const Ghosts::Field& field, Box box) {
  for (int axis = 0; axis < 3; ++axis) {
    const Place place = field.location[axis];
    const bool has_wall = place == Place::lower_face
                              ? box.first[axis] + box.cells[axis] == mesh.grid.cells[axis]
                              : place == Place::upper_face && box.first[axis] == 0;
    const bool one_more = has_wall && !mesh.periodic(axis);
    box.cells[axis] += one_more ? 1 : 0;
    box.first[axis] += place == Place::upper_face && !one_more ? 1 : 0;
  }
  return box;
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

Ghosts::Batch::Batch(int sources, Type type, Backend backend)
    : job(graph, plan_batch(graph, sources), backend, target_of(sources, type)),
      blocks{.fields = std::vector<std::vector<View>>(2 * sources)} {}

void Ghosts::Batch::add(const Index3& cells, std::span<const View> views) {
  blocks.boxes.push_back({{}, cells});
  for (std::size_t i = 0; i < views.size(); ++i) blocks.fields[i].push_back(views[i]);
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
    for (int axis = 0; axis < 3; ++axis) {
      if (!mesh.periodic(axis)) extrapolate(field, axis);
    }
  }
  route(transfers);
  requests_.reserve(outgoing_.size() + incoming_.size());
}

Buffer Ghosts::allocate(std::size_t values, Memory memory) const {
  const std::size_t bytes = values * sizeof(double);
  return backend_ == Backend::cuda ? gpu_buffer(bytes, memory)
                                   : Buffer(new char[bytes], std::default_delete<char[]>());
}

Ghosts::Batch& Ghosts::batch(int step, int sources, Type type) {
  return batches_.try_emplace({step, type}, sources, type, backend_).first->second;
}

void Ghosts::make_copies(const Blocks& blocks, const Field& field) {
  std::size_t values = 0;
  for (const Box& box : blocks.boxes) values += padded(mesh_, field, box).size();
  const auto* next =
      reinterpret_cast<const double*>(memory_.emplace_back(allocate(values, Memory::device)).get());
  std::vector<View>& copies = copies_[field.index];
  for (std::size_t block = 0; block < blocks.boxes.size(); ++block) {
    View& copy =
        copies.emplace_back(View{.data = next, .box = padded(mesh_, field, blocks.boxes[block])});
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
  std::vector<Transfer> transfers;
  for (const OwnedBlock& to : all) {
    const Box wanted = padded(mesh_, field, to.box);
    for (const OwnedBlock& from :
         to.rank == comm_.rank() ? std::span(all) : of_rank(comm_.rank())) {
      if (wanted.size() == 0 || from.box.size() == 0) continue;
      const Box given = owned(mesh_, field, from.box);
      Box periods{{}, {1, 1, 1}};  // By how many its images that are wanted are shifted.
      for (int axis = 0; axis < 3; ++axis) {
        if (!mesh_.periodic(axis)) continue;
        const std::int64_t n = mesh_.grid.cells[axis];
        const std::int64_t gap = wanted.first[axis] - given.first[axis];
        periods.first[axis] = floor_divide(gap - given.cells[axis], n) + 1;
        periods.cells[axis] =
            floor_divide(gap + wanted.cells[axis] - 1, n) + 1 - periods.first[axis];
      }
      for (std::int64_t i = 0; i < periods.size(); ++i) {
        Box image = given;
        for (std::int64_t axis = 0, rest = i; axis < 3; rest /= periods.cells[axis++]) {
          image.first[axis] +=
              (periods.first[axis] + rest % periods.cells[axis]) * mesh_.grid.cells[axis];
        }
        const Box box = Region(image).part_of(wanted);
        const Index3 offset =
            difference(difference(box.first, image.first), difference(from.box.first, given.first));
        if (box.size() > 0) transfers.push_back({&field, end_of(from), end_of(to), box, offset});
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
        from.first == own ? batch(copying, 1, field->type) : batch(unpacking, 1, Type::float64);
    if (from.first == own)
      sources_.push_back({&mover, mover.blocks.boxes.size(), field->index, from.second, offset});
    mover.add(box.cells, std::array{message, destination});
  }
}

void Ghosts::extrapolate(const Field& field, int axis) {
  const int sources = mesh_.grid.order + 1;
  const std::int64_t all = points(mesh_, field, axis);
  const auto coordinate = [&](std::int64_t i) {
    return field.location[axis] == Place::centre ? mesh_.centre(axis, i) : mesh_.face(axis, i);
  };
  for (const bool upper : {false, true}) {
    // The ghosts that any block can need, and the values nearest to the wall.
    const std::int64_t ghosts =
        upper ? mesh_.grid.cells[axis] + field.extent.high[axis] - all : -field.extent.low[axis];
    const std::int64_t first_ghost = upper ? all : -ghosts;
    const auto source = [&](int j) {
      return j >= all ? (upper ? all - 1 : 0) : upper ? all - 1 - j : j;
    };
    if (ghosts <= 0) continue;
    std::vector<double> weights((sources - 1) * ghosts);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const int j = 1 + static_cast<int>(i / ghosts);
      const double at = coordinate(first_ghost + static_cast<std::int64_t>(i % ghosts));
      weights[i] = j < all ? 1 : 0;
      for (int k = 0; k < sources && k < all && j < all; ++k) {
        if (k != j)
          weights[i] *=
              (at - coordinate(source(k))) / (coordinate(source(j)) - coordinate(source(k)));
      }
    }
    const Buffer& table = memory_.emplace_back(backend_ == Backend::cuda
                                                   ? copy_to_gpu(std::as_bytes(std::span(weights)))
                                                   : allocate(weights.size(), Memory::host));
    if (backend_ != Backend::cuda)
      std::ranges::copy(weights, reinterpret_cast<double*>(table.get()));

    Region beyond;
    for (int other = axis; other < 3; ++other) {
      if (mesh_.periodic(other)) continue;  // Later walls extrapolate from what earlier ones made.
      beyond.first[other] = other == axis ? first_ghost : 0;
      beyond.end[other] = other == axis ? first_ghost + ghosts : points(mesh_, field, other);
    }
    for (const View& copy : copies_.at(field.index)) {
      const Box slab = beyond.part_of(copy.box);
      if (slab.size() == 0) continue;
      std::vector<View> views(2 * sources);
      for (int j = 0; j < sources; ++j) {
        Box plane = slab;
        plane.first[axis] = source(j);
        views[j] = part_of(copy, plane);
        views[j].strides[axis] = 0;
        if (j == 0) continue;
        View& weight = views[sources + j - 1];
        weight.data = reinterpret_cast<const double*>(table.get()) + (j - 1) * ghosts +
                      (slab.first[axis] - first_ghost);
        weight.strides[axis] = 1;
      }
      views.back() = part_of(copy, slab);
      batch(first_wall + axis, sources, Type::float64).add(slab.cells, views);
    }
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
  const auto run_steps = [&](int first, int end, bool then_wait) {
    try {
      for (auto& [key, steps] : batches_) {
        if (work && !failure && key.first >= first && key.first < end) steps.run(stream);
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
  run_steps(copying, unpacking, !outgoing_.empty() || !incoming_.empty());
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
  run_steps(unpacking, first_wall + 3, false);
  if (failure) std::rethrow_exception(failure);
}

void Ghosts::release() {
  // The next fill starts with this batch, which waits for its last end() if the stream differs.
  if (!batches_.empty()) batches_.begin()->second.job.executor->end();
}

}  // namespace onepass::detail
