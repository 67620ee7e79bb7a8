#include "reductions/runtime/transposition.hpp"

#include "reductions/base/blocks.hpp"

namespace onepass::detail {
namespace {

/// Ghost cells travel under tag 0.
constexpr int transposition_tag = 1;

MPI_Datatype type_of_part(const Share& share, const Box& part, int doubles) {
  std::array<int, 4> sizes{doubles};
  std::array<int, 4> counts{doubles};
  std::array<int, 4> starts{};
  for (int axis = 0; axis < 3; ++axis) {
    sizes[1 + axis] = static_cast<int>(share.box.cells[axis] + (axis == 0 ? share.row_room : 0));
    counts[1 + axis] = static_cast<int>(part.cells[axis]);
    starts[1 + axis] = static_cast<int>(part.first[axis] - share.box.first[axis]);
  }
  MPI_Datatype type = MPI_DATATYPE_NULL;
  check_mpi(MPI_Type_create_subarray(4, sizes.data(), counts.data(), starts.data(),
                                     MPI_ORDER_FORTRAN, MPI_DOUBLE, &type));
  check_mpi(MPI_Type_commit(&type));
  return type;
}

}  // namespace

/// Between two ranks, the messages go in the order of `from`.
Transposition::Transposition(const Communicator& comm, std::span<const Share> from,
                             std::span<const Share> to, int doubles)
    : comm_(comm),
      sent_(find_messages(from, to, doubles)),
      received_(find_messages(to, from, doubles)) {
  requests_.reserve(sent_.size() + received_.size());
}

Transposition::~Transposition() {
  if (!mpi_is_live()) return;
  for (auto* messages : {&sent_, &received_}) {
    for (Message& message : *messages) MPI_Type_free(&message.type);
  }
}

std::vector<Transposition::Message> Transposition::find_messages(std::span<const Share> own,
                                                                 std::span<const Share> others,
                                                                 int doubles) const {
  std::vector<Message> messages;
  std::int64_t start = 0;
  for (const Share& share : own) {
    if (share.rank != comm_.rank()) continue;
    for (const Share& other : others) {
      const Box part = Region(other.box).part_of(share.box);
      if (part.size() > 0)
        messages.push_back({other.rank, start, type_of_part(share, part, doubles)});
    }
    start += share.size() * doubles;
  }
  return messages;
}

void Transposition::run(const double* from, double* to) {
  requests_.clear();
  for (const auto& [rank, start, type] : received_) {
    check_mpi(MPI_Irecv(to + start, 1, type, rank, transposition_tag, comm_.get(),
                        &requests_.emplace_back()));
  }
  for (const auto& [rank, start, type] : sent_) {
    check_mpi(MPI_Isend(from + start, 1, type, rank, transposition_tag, comm_.get(),
                        &requests_.emplace_back()));
  }
  check_mpi(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
}

}  // namespace onepass::detail
