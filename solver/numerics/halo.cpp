#include "solver/numerics/halo.hpp"

#include <limits>
#include <map>

#include "onepass/error.hpp"
#include "reductions/base/trace.hpp"

namespace onepass::solver {
namespace {

/// A box of one rank's halo that lies in another's block, each counted from its own first cell.
struct Patch {
  Index3 source;
  Index3 target;
  Index3 cells;
};

/// A rank's whole halo, by owner. Sender and receiver both list it so, and agree on its order.
std::map<int, std::vector<Patch>> patches_of(const Decomposition& decomposition, int rank,
                                             const Index3& ghosts) {
  const Box box = decomposition.box(rank);
  std::map<int, std::vector<Patch>> patches;
  if (box.size() == 0) return patches;
  std::array<std::vector<Decomposition::Span>, 3> spans;
  for (int axis = 0; axis < 3; ++axis) {
    spans[axis] = decomposition.spans(axis, box.first[axis] - ghosts[axis],
                                      box.cells[axis] + 2 * ghosts[axis]);
  }
  for (const auto& z : spans[2]) {
    for (const auto& y : spans[1]) {
      for (const auto& x : spans[0]) {
        const Index3 target{x.target - box.first[0], y.target - box.first[1],
                            z.target - box.first[2]};
        if (target == Index3{}) continue;
        patches[decomposition.rank_at({x.owner, y.owner, z.owner})].push_back(
            {{x.source, y.source, z.source}, target, {x.cells, y.cells, z.cells}});
      }
    }
  }
  return patches;
}

Transfer::Side in_block(const Block& block, const Index3& cell) {
  return {block.element(cell), {block.strides[0], block.strides[1], block.strides[2], block.size}};
}

/// Takes room for a patch at the end of a buffer.
Transfer::Side in_buffer(std::int64_t& size, const Index3& cells, int components) {
  const std::int64_t count = cells[0] * cells[1] * cells[2];
  size += count * components;
  if (size > std::numeric_limits<int>::max())
    throw Error("a block's halo is too large; use more ranks");
  return {size - count * components, {1, cells[0], cells[0] * cells[1], count}};
}

Transfer transfer(const Transfer::Side& from, const Transfer::Side& to, const Index3& cells) {
  return {from,
          to,
          {static_cast<int>(cells[0]), static_cast<int>(cells[1]), static_cast<int>(cells[2])}};
}

}  // namespace

Halo::Halo(MPI_Comm comm, Machine& machine, const Decomposition& decomposition, const Block& block,
           int components)
    : comm_(comm), machine_(machine) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  std::vector<Transfer> local;
  std::vector<Transfer> pack;
  std::vector<Transfer> unpack;
  // Halos are equally wide, so a rank sends to exactly those that it receives from.
  for (const auto& [peer, patches] : patches_of(decomposition, rank, block.ghosts)) {
    const std::int64_t in_start = in_.size;
    for (const Patch& patch : patches) {
      const auto from = peer == rank ? in_block(block, patch.source)
                                     : in_buffer(in_.size, patch.cells, components);
      (peer == rank ? local : unpack)
          .push_back(transfer(from, in_block(block, patch.target), patch.cells));
    }
    if (peer == rank) continue;
    in_.messages.push_back({peer, in_start, in_.size - in_start});
    const std::int64_t out_start = out_.size;
    const auto theirs = patches_of(decomposition, peer, block.ghosts);
    for (const Patch& patch : theirs.at(rank)) {
      pack.push_back(transfer(in_block(block, patch.source),
                              in_buffer(out_.size, patch.cells, components), patch.cells));
    }
    out_.messages.push_back({peer, out_start, out_.size - out_start});
  }
  local_ = machine.copier(std::move(local), components);
  out_.copier = machine.copier(std::move(pack), components);
  in_.copier = machine.copier(std::move(unpack), components);
  for (Direction* direction : {&out_, &in_}) {
    direction->packed = machine.allocate(direction->size);
    direction->staged =
        machine.mpi_reads_it() ? direction->packed : machine.allocate_staging(direction->size);
  }
  requests_.resize(2 * in_.messages.size());
}

void Halo::begin(double* arrays) {
  const detail::Trace trace("solver: begin halo");
  if (!requests_.empty()) {
    out_.copier(arrays, out_.packed.get());
    if (out_.staged != out_.packed) machine_.copy(out_.packed.get(), out_.staged.get(), out_.size);
    // A GPU's messages are posted in finish(), once it has its interior to get on with.
    machine_.mark();
    if (machine_.memory() == Memory::host) post();
  }
  local_(arrays, arrays);
}

void Halo::post() {
  MPI_Request* request = requests_.data();
  for (const Message& message : in_.messages) {
    MPI_Irecv(in_.staged.get() + message.start, static_cast<int>(message.size), MPI_DOUBLE,
              message.peer, 0, comm_, request++);
  }
  for (const Message& message : out_.messages) {
    MPI_Isend(out_.staged.get() + message.start, static_cast<int>(message.size), MPI_DOUBLE,
              message.peer, 0, comm_, request++);
  }
}

void Halo::finish(double* arrays) {
  if (requests_.empty()) return;
  const detail::Trace trace("solver: finish halo");
  machine_.wait_for_mark();
  if (machine_.memory() == Memory::device) post();
  MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  if (in_.staged != in_.packed) machine_.copy(in_.staged.get(), in_.packed.get(), in_.size);
  in_.copier(in_.packed.get(), arrays);
}

}  // namespace onepass::solver
