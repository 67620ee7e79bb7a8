#pragma once
// How a box is cut into the short runs of cells that the interpreter takes at once.

#include <algorithm>
#include <optional>

#include "reductions/base/blocks.hpp"

namespace onepass::detail {

/// Consecutive cells along one axis of one block. If the block's rows are short, a run has several,
/// and if its planes are small, several of those.
struct CellRun {
  std::size_t block = 0;
  Index3 first{};
  int axis = 0;
  int across = 1;  ///< The axis from row to row.
  int outer = 2;   ///< The axis from plane to plane.
  int length = 0;  ///< Of a row.
  int rows = 1;    ///< In a plane.
  int planes = 1;
  std::optional<Index3> next = std::nullopt;  ///< Where the following run starts.

  [[nodiscard]] int size() const { return planes * rows * length; }
};

/// Whether rows along this axis are contiguous doubles, which can be read without a copy.
inline bool lies_in_order(const View& view, int axis) {
  return view.type == Type::float64 && view.strides[axis] == 1;
}

inline std::int64_t parts_in(std::int64_t whole, std::int64_t part) {
  return whole <= part ? 1 : (whole + part - 1) / part;
}

/// The part of some work from `from`/`of` to `to`/`of`. By default it is the whole.
struct Portion {
  std::int64_t from = 0;
  std::int64_t to = 1;
  std::int64_t of = 1;

  /// Where it starts and ends among `count` equal things.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> among(std::int64_t count) const {
    if (to - from == of) return {0, count};
    return {__int128_t{count} * from / of, __int128_t{count} * to / of};
  }
};

/// Calls `use` for a portion of the runs in a box. They have the block and the axes of `shape`, and
/// its size too, unless the box ends first.
void for_each_run(const CellRun& shape, const Box& box, const Portion& portion, const auto& use) {
  const std::array axes{shape.axis, shape.across, shape.outer};
  const Index3 steps{shape.length, shape.rows, shape.planes};
  Index3 counts{};
  for (int i = 0; i < 3; ++i) counts[i] = parts_in(box.cells[axes[i]], steps[i]);
  const auto [first, end] = portion.among(counts[0] * counts[1] * counts[2]);
  Index3 next = box.first;
  for (std::int64_t i = 0, rest = first; rest > 0 && i < 3; rest /= counts[i++])
    next[axes[i]] += rest % counts[i] * steps[i];
  const auto left = [&](const Index3& at, int i) {
    return box.first[axes[i]] + box.cells[axes[i]] - at[axes[i]];
  };
  const auto advance = [&] {
    for (int i = 0; i < 3; ++i) {
      next[axes[i]] += steps[i];
      if (left(next, i) > 0) break;
      next[axes[i]] = box.first[axes[i]];
    }
  };
  CellRun run = shape;
  run.next = next;
  advance();
  for (std::int64_t number = first; number < end; ++number) {
    run.first = *run.next;
    run.length = static_cast<int>(std::min(steps[0], left(run.first, 0)));
    run.rows = static_cast<int>(std::min(steps[1], left(run.first, 1)));
    run.planes = static_cast<int>(std::min(steps[2], left(run.first, 2)));
    // `next` is kept one run ahead, because copying it just after a change would stall the core.
    *run.next = next;
    advance();
    if (number + 1 == end) run.next.reset();
    use(run);
  }
}

}  // namespace onepass::detail
