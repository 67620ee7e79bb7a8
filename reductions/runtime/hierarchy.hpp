#pragma once
// The blocks of all ranks and levels: checks that they tile the grid, and leaves out covered cells.

#include <array>
#include <span>
#include <vector>

#include "reductions/mesh/mesh.hpp"
#include "reductions/runtime/communicator.hpp"
#include "reductions/runtime/decomposition.hpp"

namespace onepass::detail {

class Graph;
struct PassPlan;

/// What decides which blocks of other ranks a rank must know. It is the same on all ranks.
struct BlockNeeds {
  std::int64_t reach = 0;    ///< How far the ghost cells reach that are to be made.
  bool transformed = false;  ///< Whether there are spectra.

  /// Adds the needs of some passes, and returns whether any were new.
  bool include(const Graph& graph, const PassPlan& passes);
};

/// What one rank knows of the blocks. It does not grow with the number of ranks.
struct KnownBlocks {
  /// In order of rank and position: its own blocks, the finer ones over them, those that fill their
  /// ghost cells, and those in the planes that it transforms.
  std::vector<OwnedBlock> blocks;
  std::array<bool, 3> is_cut{};  ///< Whether any rank's block is shorter than the grid's axis.
};

struct Hierarchy {
  KnownBlocks known;
  /// The parts of this rank's blocks that nothing finer covers, and the block that each comes from.
  std::vector<Box> pieces;
  std::vector<std::size_t> parents;
};

/// Collective. Throws InputError if blocks overlap on a level, leave the grid, do not align with
/// the coarser cells, or leave gaps in a grid that is not partial. `numbered` is whether every cell
/// needs a number.
Hierarchy arrange(const Communicator& comm, const Mesh& mesh, std::vector<OwnedBlock> own,
                  bool numbered, const BlockNeeds& needs);

/// What rank 0 would know if so many ranks shared the grid evenly, with `cuts` of them along each
/// axis. Its own block comes first.
KnownBlocks known_in_even_share(const Graph& graph, int ranks, const Index3& cuts,
                                const PassPlan& passes);

}  // namespace onepass::detail
