#include "reductions/backends/cpu/tile.hpp"

#include <algorithm>

namespace onepass::detail {
namespace {

std::int64_t span_of(const Extent& extent, int axis) {
  return extent.high[axis] - extent.low[axis];
}

/// Rounds a number of doubles up to whole cache lines.
std::int64_t in_lines(std::int64_t doubles) { return (doubles + 7) / 8 * 8; }

/// The room that one value takes in a tile with these sides.
struct PlaneLayout {
  PlaneLayout(const Extent& reach, const Index3& sides, const CellRun& run)
      : lead(reach.low[run.axis] < 0 ? in_lines(-reach.low[run.axis]) + reach.low[run.axis] : 0),
        pitch(span_of(reach, run.axis) == 0 ? sides[run.axis]
                                            : in_lines(sides[run.axis] + span_of(reach, run.axis))),
        size(in_lines(lead + pitch * (sides[run.across] + span_of(reach, run.across)))),
        planes(span_of(reach, run.outer) + 1) {}

  std::int64_t lead;  ///< Unused doubles that make the tile's own cells start on a cache line.
  std::int64_t pitch;
  std::int64_t size;
  std::int64_t planes;
};

std::int64_t doubles_for(const Bytecode& bytecode, const Index3& sides, const CellRun& run) {
  std::int64_t doubles = 0;
  for (const Bytecode& stage : bytecode.stages) {
    const PlaneLayout layout(stage.reach, sides, run);
    doubles += layout.size * layout.planes;
  }
  return doubles;
}

}  // namespace

void Tile::reserve(const Bytecode& bytecode) {
  if (bytecode.stages.empty()) return;
  for (const Bytecode& stage : bytecode.stages) interpreter_.reserve(stage);
  values_.resize(std::max(values_.size(), bytecode.stages.size()));
  // A tile of one cell must fit, whichever way its axes lie.
  auto doubles = std::max<std::int64_t>(std::ssize(memory_), tuning::staged_bytes / sizeof(double));
  std::array axes{0, 1, 2};
  do {
    const CellRun run{.axis = axes[0], .across = axes[1], .outer = axes[2]};
    doubles = std::max(doubles, doubles_for(bytecode, {1, 1, 1}, run));
  } while (std::ranges::next_permutation(axes).found);
  memory_.resize(doubles);
}

void Tile::start(const Bytecode& bytecode, const Blocks& blocks, const double* table) {
  bytecode_ = &bytecode;
  blocks_ = &blocks;
  table_ = table;
  plane_.reset();
}

void Tile::fit(Index3& sides, const CellRun& run) const {
  std::int64_t& width = sides[run.axis];
  std::int64_t& height = sides[run.across];
  width = std::min<std::int64_t>(width, tuning::widest_cpu_tile);
  height = std::min(height, tuning::cells_in_a_tile_plane / width);
  // Long rows matter more than many, since memory is read fastest in order.
  while (doubles_for(*bytecode_, sides, run) > std::ssize(memory_)) {
    std::int64_t& side = height > 1 && height * tuning::tile_aspect >= width ? height : width;
    side = (side + 1) / 2;
  }
}

void Tile::cover(std::size_t block, const Box& box) {
  if (block != block_ || box.first != box_.first || box.cells != box_.cells) plane_.reset();
  block_ = block;
  box_ = box;
}

void Tile::move_to(const CellRun& run) {
  const std::int64_t plane = run.first[run.outer];
  if (plane == plane_) return;
  const bool follows = plane - 1 == plane_;
  plane_ = plane;
  if (!follows) lay_out(run);
  for (std::size_t i = 0; i < bytecode_->stages.size(); ++i) {
    const auto last = static_cast<int>(span_of(bytecode_->stages[i].reach, run.outer));
    auto& planes = values_[i].planes;
    if (follows) std::rotate(planes.begin(), planes.begin() + 1, planes.begin() + last + 1);
    values_[i].first[run.outer] = plane + bytecode_->stages[i].reach.low[run.outer];
    for (int offset = follows ? last : 0; offset <= last; ++offset) compute(i, run, offset);
  }
}

void Tile::lay_out(const CellRun& run) {
  double* next = memory_.data();
  for (std::size_t i = 0; i < bytecode_->stages.size(); ++i) {
    const Extent& reach = bytecode_->stages[i].reach;
    const PlaneLayout layout(reach, box_.cells, run);
    values_[i].first = reach.around(box_).first;
    values_[i].pitch = layout.pitch;
    for (int plane = 0; plane < layout.planes; ++plane, next += layout.size)
      values_[i].planes[plane] = next + layout.lead;
  }
}

void Tile::compute(std::size_t number, const CellRun& run, int offset) {
  const Bytecode& stage = bytecode_->stages[number];
  const StagedPlanes& value = values_[number];
  Box plane{value.first, stage.reach.around(box_).cells};
  plane.first[run.outer] += offset;
  plane.cells[run.outer] = 1;
  interpreter_.start(stage, *blocks_, table_, values_.data());
  CellRun shape = run;
  interpreter_.lengthen(shape, plane.cells, false);
  for_each_run(shape, plane, {}, [&](const CellRun& part) {
    interpreter_.evaluate(part, value.at(part, {}), value.pitch);
  });
}

}  // namespace onepass::detail
