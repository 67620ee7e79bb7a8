#include "reductions/runtime/decomposition.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "reductions/base/blocks.hpp"
#include "reductions/base/boxes.hpp"

namespace onepass::detail {

std::vector<Box> boxes_of(std::span<const OwnedBlock> blocks) {
  std::vector<Box> boxes(blocks.size());
  std::ranges::transform(blocks, boxes.begin(), &OwnedBlock::box);
  return boxes;
}

void put_in_order(std::vector<OwnedBlock>& blocks) {
  const auto name = [](const OwnedBlock& block) { return std::pair(block.rank, block.position); };
  if (!std::ranges::is_sorted(blocks, {}, name)) std::ranges::stable_sort(blocks, {}, name);
  const auto same = [&](const OwnedBlock& a, const OwnedBlock& b) { return name(a) == name(b); };
  blocks.erase(std::unique(blocks.begin(), blocks.end(), same), blocks.end());
}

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
      const double cost = volume_of(largest) * factor;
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

std::int64_t Decomposition::place_of(int axis, std::int64_t plane) const {
  const std::int64_t share = cells_[axis] / ranks_[axis];
  const std::int64_t left_over = cells_[axis] % ranks_[axis];
  return plane < left_over * (share + 1) ? plane / (share + 1) : (plane - left_over) / share;
}

std::vector<OwnedBlock> Decomposition::blocks_meeting(std::span<const Box> boxes) const {
  std::vector<OwnedBlock> found;
  for (const Box& wanted : boxes) {
    const Box inside = Region(Box{{}, cells_}).part_of(wanted);
    if (std::ranges::min(inside.cells) <= 0) continue;
    Index3 first{};
    Index3 last{};
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] = place_of(axis, inside.first[axis]);
      last[axis] = place_of(axis, inside.first[axis] + inside.cells[axis] - 1);
    }
    for (std::int64_t k = first[2]; k <= last[2]; ++k) {
      for (std::int64_t j = first[1]; j <= last[1]; ++j) {
        for (std::int64_t i = first[0]; i <= last[0]; ++i) {
          const auto rank = static_cast<int>(i + ranks_[0] * (j + ranks_[1] * k));
          found.push_back({.box = box(rank), .rank = rank});
        }
      }
    }
  }
  put_in_order(found);
  return found;
}

}  // namespace onepass::detail
