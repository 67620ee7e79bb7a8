#include "reductions/runtime/directory.hpp"

#include <algorithm>
#include <bit>

namespace onepass::detail {
namespace {

/// A district holds about this many blocks at least, so that a block meets only a few districts.
constexpr std::int64_t blocks_in_a_district = 8;

auto by_level(std::span<const OwnedBlock> blocks) {
  std::map<std::int64_t, std::vector<OwnedBlock>> levels;
  for (const OwnedBlock& block : blocks) levels[block.level].push_back(block);
  return levels;
}

}  // namespace

std::vector<OwnedBlock> deliver_blocks(MPI_Comm comm, BlocksForRanks lists, int tag) {
  constexpr int words = sizeof(OwnedBlock) / sizeof(std::int64_t);
  std::vector<OwnedBlock> received = std::move(lists[rank_in(comm)]);
  lists.erase(rank_in(comm));
  std::vector<MPI_Request> requests;
  for (const auto& [rank, list] : lists) {
    check_mpi(MPI_Issend(list.data(), words * static_cast<int>(list.size()), MPI_INT64_T, rank, tag,
                         comm, &requests.emplace_back()));
  }
  for (bool joined = false;;) {
    int ready = 0;
    MPI_Status status;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, comm, &ready, &status));
    if (ready != 0) {
      int count = 0;
      check_mpi(MPI_Get_count(&status, MPI_INT64_T, &count));
      received.resize(received.size() + count / words);
      check_mpi(MPI_Recv(&received[received.size() - count / words], count, MPI_INT64_T,
                         status.MPI_SOURCE, tag, comm, MPI_STATUS_IGNORE));
      continue;
    }
    check_mpi(MPI_Testall(static_cast<int>(requests.size()), requests.data(), &ready,
                          MPI_STATUSES_IGNORE));
    if (ready == 0) continue;
    if (joined) return received;
    requests.assign(1, MPI_REQUEST_NULL);
    check_mpi(MPI_Ibarrier(comm, requests.data()));
    joined = true;
  }
}

Directory::Directory(const Communicator& comm, std::span<const OwnedBlock> own, int levels)
    : comm_(comm) {
  // Each level has six bounds: its least first cells, and then its greatest ends, negated.
  std::vector<std::int64_t> bounds(6 * levels, INT64_MAX);
  std::vector<std::int64_t> counts(levels);
  for (const OwnedBlock& block : own) {
    if (std::ranges::min(block.box.cells) == 0) continue;
    ++counts[block.level];
    std::int64_t* least = &bounds[6 * block.level];
    for (int axis = 0; axis < 3; ++axis) {
      least[axis] = std::min(least[axis], block.box.first[axis]);
      least[3 + axis] = std::min(least[3 + axis], -block.box.first[axis] - block.box.cells[axis]);
    }
  }
  check_mpi(
      MPI_Allreduce(MPI_IN_PLACE, bounds.data(), 6 * levels, MPI_INT64_T, MPI_MIN, comm.get()));
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, counts.data(), levels, MPI_INT64_T, MPI_SUM, comm.get()));
  for (int level = 0; level < levels; ++level) {
    if (counts[level] == 0) continue;
    const std::int64_t* least = &bounds[6 * level];
    const Index3 cells{-least[3] - least[0], -least[4] - least[1], -least[5] - least[2]};
    // A power of two can be cut into compact districts, whereas a prime would give thin slabs.
    const auto keepers = static_cast<int>(std::bit_floor<unsigned>(
        std::clamp<std::int64_t>(counts[level] / blocks_in_a_district, 1, comm.size())));
    districts_.emplace(level, Districts{{least[0], least[1], least[2]},
                                        {cells, Decomposition::choose_ranks(cells, keepers)}});
  }
  ByLevel reported = send_to_keepers(own, report_tag);
  for (const auto& [level, districts] : districts_) {
    std::vector<OwnedBlock>& blocks = reported[level];
    put_in_order(blocks);
    BoxTree tree(boxes_of(blocks));
    kept_.emplace(level, List{std::move(blocks), std::move(tree)});
  }
}

Directory::ByLevel Directory::send_to_keepers(std::span<const OwnedBlock> blocks, int tag) const {
  if (comm_.size() == 1) return by_level(blocks);
  BlocksForRanks lists;
  for (const OwnedBlock& block : blocks) {
    const auto level = districts_.find(block.level);
    if (level == districts_.end()) continue;
    Box box = block.box;
    for (int axis = 0; axis < 3; ++axis) box.first[axis] -= level->second.corner[axis];
    for (const OwnedBlock& district : level->second.keepers.blocks_meeting({&box, 1}))
      lists[static_cast<int>(district.rank)].push_back(block);
  }
  return by_level(deliver_blocks(comm_.get(), std::move(lists), tag));
}

std::vector<OwnedBlock> Directory::find(std::span<const OwnedBlock> wanted) const {
  BlocksForRanks answers;
  for (const auto& [level, questions] : send_to_keepers(wanted, question_tag)) {
    const auto& [blocks, tree] = kept_.at(level);
    // One rank's questions come together, so this keeps a block from being sent to it twice.
    std::vector<std::int64_t> last_asker(blocks.size(), -1);
    for (const OwnedBlock& question : questions) {
      for (const std::size_t i : tree.overlapping(question.box)) {
        if (blocks[i].rank == question.rank || last_asker[i] == question.rank) continue;
        last_asker[i] = question.rank;
        answers[static_cast<int>(question.rank)].push_back(blocks[i]);
      }
    }
  }
  return deliver_blocks(comm_.get(), std::move(answers), answer_tag);
}

}  // namespace onepass::detail
