#pragma once

#include <vector>

#include "onepass/grid.hpp"

namespace onepass::solver {

/// The grid cut into a lattice of blocks, one a rank, whose sizes differ by at most a plane. With
/// more ranks than planes, some blocks are empty.
class Decomposition {
 public:
  Decomposition(const Index3& cells, const Index3& ranks) : cells_(cells), ranks_(ranks) {}

  /// The lattice for a rank count with the least work and halo on its busiest rank.
  static Index3 choose_ranks(const Index3& cells, int count);

  /// Consecutive cells along an axis that one rank holds.
  struct Span {
    std::int64_t owner;   ///< Its place in the lattice along that axis.
    std::int64_t source;  ///< Counted from the owner's first cell.
    std::int64_t target;  ///< The global index that was asked for.
    std::int64_t cells;
  };

  /// Who holds the cells from `first` on, which may lie beyond the periodic boundary.
  [[nodiscard]] std::vector<Span> spans(int axis, std::int64_t first, std::int64_t count) const;
  [[nodiscard]] Box box(int rank) const;
  [[nodiscard]] int rank_at(const Index3& place) const;
  [[nodiscard]] const Index3& ranks() const { return ranks_; }

 private:
  [[nodiscard]] std::int64_t start(int axis, std::int64_t place) const;

  Index3 cells_;
  Index3 ranks_;
};

}  // namespace onepass::solver
