#include "reductions/runtime/decomposition.hpp"

#include <algorithm>
#include <limits>

namespace onepass::detail {

Index3 Decomposition::choose_ranks(const Index3& cells, int count) {
  // A cell on a block's face costs as much as several inside it. Faces normal to x cost the most,
  // since their cells are not contiguous.
  constexpr Point3 face_cost{8, 4.1, 4};
  Index3 best{};
  double least = std::numeric_limits<double>::infinity();
  for (int x = 1; x <= count; ++x) {
    for (int y = 1; count % x == 0 && y <= count / x; ++y) {
      if (count / x % y != 0) continue;
      const Index3 ranks{x, y, count / x / y};
      const Box largest = Decomposition(cells, ranks).box(0);
      double factor = 1;
      for (int axis = 0; axis < 3; ++axis) {
        if (std::min(ranks[axis], cells[axis]) == 1) continue;
        factor += face_cost[axis] / static_cast<double>(largest.cells[axis]);
      }
      // Idle ranks are a last resort.
      for (int axis = 0; axis < 3; ++axis) factor *= ranks[axis] > cells[axis] ? 1e3 : 1;
      const double cost = static_cast<double>(largest.size()) * factor;
      if (cost < least) {
        least = cost;
        best = ranks;
      }
    }
  }
  return best;
}

Box Decomposition::box(int rank) const {
  Box box;
  std::int64_t rest = rank;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t place = rest % ranks_[axis];
    rest /= ranks_[axis];
    const std::int64_t share = cells_[axis] / ranks_[axis];
    const std::int64_t left_over = cells_[axis] % ranks_[axis];
    box.first[axis] = place * share + std::min(place, left_over);
    box.cells[axis] = share + (place < left_over ? 1 : 0);
  }
  return box;
}

std::vector<OwnedBlock> Decomposition::blocks() const {
  std::vector<OwnedBlock> all(Box{{}, ranks_}.size());
  for (int rank = 0; rank < std::ssize(all); ++rank) all[rank] = {.box = box(rank), .rank = rank};
  return all;
}

}  // namespace onepass::detail
