#pragma once

#include <vector>

#include "onepass/grid.hpp"
#include "reductions/runtime/hierarchy.hpp"

namespace onepass::detail {

/// Cuts the grid into a Cartesian array of blocks, one for each rank. Their sizes differ by at most
/// one plane. If an axis has more ranks than cells, some blocks are empty. Rank 0 has the largest.
class Decomposition {
 public:
  Decomposition(const Index3& cells, const Index3& ranks) : cells_(cells), ranks_(ranks) {}

  /// Chooses the ranks along each axis so that the busiest rank has the least work and halo.
  static Index3 choose_ranks(const Index3& cells, int count);

  [[nodiscard]] Box box(int rank) const;
  /// The blocks of all ranks, in order of rank.
  [[nodiscard]] std::vector<OwnedBlock> blocks() const;
  [[nodiscard]] const Index3& ranks() const { return ranks_; }

 private:
  Index3 cells_;
  Index3 ranks_;
};

}  // namespace onepass::detail
