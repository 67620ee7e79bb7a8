#pragma once
// Lets a rank find the blocks near its own, although no rank has a list of all blocks.
//
// The box around the blocks of each level is cut into equal districts, and one rank keeps the list
// of each. Any rank can work out who keeps a district. So it reports each of its blocks to the few
// ranks whose districts the block meets, and asks in the same way what lies in some box.

#include <map>
#include <span>
#include <vector>

#include "reductions/base/boxes.hpp"
#include "reductions/runtime/communicator.hpp"
#include "reductions/runtime/decomposition.hpp"

namespace onepass::detail {

/// A rank may begin a round of messages while another still looks for those of the round before.
/// So each round has its own tag. Tag 0 is that of a BoxExchange.
enum MessageTag : int { report_tag = 1, question_tag, answer_tag, patch_tag, items_tag };

using BlocksForRanks = std::map<int, std::vector<OwnedBlock>>;

/// Collective. Sends lists of blocks to ranks that do not expect them, and returns all that came to
/// this rank. A rank joins a barrier once its own lists have been received, and goes on receiving
/// until all ranks have joined. So it has nothing to do for the ranks that it does not talk to.
std::vector<OwnedBlock> deliver_blocks(MPI_Comm comm, BlocksForRanks lists, int tag);

class Directory {
 public:
  /// The blocks that meet this rank's district on one level, in order of rank and position.
  struct List {
    std::vector<OwnedBlock> blocks;
    BoxTree tree;
  };

  /// Collective. This rank's blocks must lie inside the grid, on levels below `levels`.
  Directory(const Communicator& comm, std::span<const OwnedBlock> own, int levels);

  /// It has a list, perhaps empty, for each level on which any rank has cells. If two blocks
  /// overlap, some rank has both in one list.
  [[nodiscard]] const std::map<std::int64_t, List>& kept() const { return kept_; }
  /// Collective. The blocks of other ranks that share a cell with a wanted box of the same level.
  /// They come in any order, and some more than once. Each wanted box must bear this rank's number.
  [[nodiscard]] std::vector<OwnedBlock> find(std::span<const OwnedBlock> wanted) const;

 private:
  using ByLevel = std::map<std::int64_t, std::vector<OwnedBlock>>;

  struct Districts {
    Index3 corner;
    Decomposition keepers;
  };

  /// Collective. Sends each block to the keepers of the districts that it meets.
  [[nodiscard]] ByLevel send_to_keepers(std::span<const OwnedBlock> blocks, int tag) const;

  const Communicator& comm_;
  std::map<std::int64_t, Districts> districts_;  ///< By level.
  std::map<std::int64_t, List> kept_;
};

}  // namespace onepass::detail
