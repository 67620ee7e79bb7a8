#pragma once
// The messages of maps that are shared out: see reductions/passes/sharing.hpp.

#include <span>
#include <vector>

#include "reductions/plan/compiled_passes.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::detail {

inline Sharing sharing_of(MPI_Comm comm) { return {rank_in(comm), ranks_in(comm)}; }

/// Puts together what the owners of a map's entries hold.
class Gatherer {
 public:
  explicit Gatherer(MPI_Comm comm);

  /// Collective. Gives `whole` to every rank, which has filled in the part that it owns. Each entry
  /// has `each` numbers.
  void to_all(std::span<double> whole, Word each = 1);
  /// Collective. Writes the ranks' `own` parts to rank 0's `row`, from its number `start` on.
  void to_first(std::span<const double> own, const Share& share, std::span<double> row,
                std::size_t start);

  const Sharing sharing;

 private:
  void count(Word entries, Word each);

  MPI_Comm comm_;
  std::vector<int> counts_;
  std::vector<int> starts_;
};

/// Adds what must follow a pass's all-reduce where maps are shared out. One step sends each rank's
/// patches, if the pass has any, to the owners. Another gathers the maps that the next pass looks
/// up. Both wait for the other ranks, so the all-reduce must have shown that all are there.
void add_sharing_steps(Plan& plan, CompiledPasses& compiled, std::size_t pass,
                       const PatchBuffer* patches, MPI_Comm comm);

}  // namespace onepass::detail
