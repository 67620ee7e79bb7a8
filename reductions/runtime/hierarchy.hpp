#pragma once
// The blocks of all ranks and levels: checks that they tile the grid, and leaves out covered cells.

#include <span>
#include <vector>

#include "reductions/mesh/mesh.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::detail {

struct OwnedBlock {
  Box box;  ///< Counted from 0, on its level.
  std::int64_t level = 0;
  std::int64_t rank = 0;
};

struct Hierarchy {
  /// The blocks of all ranks, in order of rank. Ranks other than 0 have this list only if there are
  /// levels, ghost cells to make or spectra.
  std::vector<OwnedBlock> all;
  /// The parts of this rank's blocks that nothing finer covers, and the block that each comes from.
  std::vector<Box> pieces;
  std::vector<std::size_t> parents;
};

/// Collective. Throws InputError if blocks overlap on a level, leave the grid, do not align with
/// the coarser cells, or leave gaps in a grid that is not partial. `numbered` is whether every cell
/// needs a number, and `transformed` whether there are spectra.
Hierarchy arrange(const Communicator& comm, const Mesh& mesh, std::span<const OwnedBlock> own,
                  bool numbered, bool transformed);

}  // namespace onepass::detail
