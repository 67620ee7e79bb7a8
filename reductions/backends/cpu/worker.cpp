#include "reductions/backends/cpu/worker.hpp"

#include <algorithm>

#include "reductions/backends/cpu/loops.hpp"

namespace onepass::detail {

Worker::Worker(const Graph& graph, const PassPlan& plan,
               const std::vector<std::vector<Bytecode>>& bytecodes)
    : graph_(graph), interpreter_(graph) {
  record_.resize(std::ranges::max_element(plan.passes, {}, &Pass::words)->words);
  for (const std::vector<Bytecode>& of_pass : bytecodes) {
    for (const Bytecode& bytecode : of_pass) interpreter_.reserve(bytecode);
  }
}

void Worker::start_pass(const Pass& pass, const Blocks& blocks, const double* table) {
  blocks_ = &blocks;
  table_ = table;
  std::fill_n(record_.begin(), pass.words, 0);
}

void Worker::start_group(const Group& group, const Bytecode& bytecode) {
  group_ = &group;
  bytecode_ = &bytecode;
  interpreter_.start(bytecode, *blocks_, table_);
}

std::int64_t Worker::rows_in_run(std::size_t block, int along, int across,
                                 std::int64_t length) const {
  if (bytecode_->loads_much && length >= tuning::row_worth_a_run) {
    const View& view = blocks_->fields[group_->leading_field()][block];
    if (lies_in_order(view, along) && view.strides[across] != length) return 1;
  }
  return std::max<std::int64_t>(tuning::run_length / length, 1);
}

void Worker::visit(std::size_t block, std::int64_t piece, std::int64_t pieces) {
  constexpr std::int64_t run_length = tuning::run_length;
  const Box box = group_->visited(graph_, *blocks_, block);
  if (box.size() == 0) return;
  level_ = blocks_->level(block);
  std::array<int, 3> axes = axes_by_stride(*blocks_, block, group_->leading_field());
  // Rows must run along an axis that is no key, unless every reduction is scattered. Strided loads
  // cost less than a merge for each cell.
  const auto free =
      std::ranges::find(axes, 0, [&](int axis) { return bytecode_->key_strides[axis]; });
  if (!group_->reductions.empty() && group_->reductions[0].reduction.entry == no_node)
    std::rotate(axes.begin(), free, free + 1);
  const auto [along, middle, outer] = axes;
  const std::int64_t per_row = (box.cells[along] + run_length - 1) / run_length;
  const std::int64_t rows = rows_in_run(block, along, middle, box.cells[along]);
  const std::int64_t per_column = (box.cells[middle] + rows - 1) / rows;
  const std::int64_t runs = per_row * per_column * box.cells[outer];
  const std::int64_t first = runs * piece / pieces;
  const std::int64_t end = runs * (piece + 1) / pieces;
  Index3 next = box.first;
  next[along] += first % per_row * run_length;
  next[middle] += first / per_row % per_column * rows;
  next[outer] += first / per_row / per_column;
  const auto left = [&](int axis) { return box.first[axis] + box.cells[axis] - next[axis]; };
  for (std::int64_t i = first; i < end; ++i) {
    CellRun run{.block = block,
                .first = next,
                .axis = along,
                .length = static_cast<int>(std::min(run_length, left(along))),
                .rows = static_cast<int>(std::min(rows, left(middle))),
                .across = middle};
    next[along] += run.length;
    if (left(along) == 0) {
      next[along] = box.first[along];
      next[middle] += run.rows;
      if (left(middle) == 0) {
        next[middle] = box.first[middle];
        ++next[outer];
      }
    }
    if (i + 1 < end) run.next = next;
    consume(run);
  }
}

void Worker::consume(const CellRun& run) {
  const Index3& strides = level_.number_strides;
  const auto entry_at = [&](int row) {
    Word entry = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (bytecode_->key_strides[axis] == 0) continue;
      const Word index = run.first[axis] + (axis == run.across ? row : 0);
      entry += bytecode_->key_strides[axis] *
               (level_.ratio[axis] == 1 ? index : floor_divide(index, level_.ratio[axis]));
    }
    return entry;
  };
  const Word entry = entry_at(0);
  const bool by_rows = bytecode_->key_strides[run.across] != 0;
  Cells cells{.count = by_rows ? run.length : run.size(),
              .length = run.length,
              .first = level_.first_number + run.first[0] * strides[0] + run.first[1] * strides[1] +
                       run.first[2] * strides[2],
              .stride = strides[run.axis],
              .row_stride = strides[run.across]};
  interpreter_.move_to(run);
  for (const Consumer& consumer : bytecode_->consumers) {
    interpreter_.advance(consumer.ready);
    cells.values = interpreter_.values(consumer.values);
    cells.second = interpreter_.values(consumer.second);
    if (consumer.field >= 0) {
      interpreter_.store(consumer.field, cells.values);
      continue;
    }
    Word* items = &record_[consumer.first_word];
    cells.prefetch = consumer.overlaps ? interpreter_.take_prefetch() : Prefetch{};
    if (consumer.scatters) {
      const Cells all{.count = run.size(),
                      .values = cells.values,
                      .second = cells.second,
                      .prefetch = cells.prefetch};
      consumer.own_bins < 0 ? loops::scatter(consumer.kind, items, all)
                            : loops::count_in(graph_.bins(consumer.own_bins), items, all);
      continue;
    }
    cells.negated = consumer.negated;
    cells.division.count = 0;
    if (consumer.divides) interpreter_.take_division(cells.division);
    loops::add(consumer.kind, items + entry * consumer.words, cells);
    for (int row = 1; by_rows && row < run.rows; ++row) {
      cells.values += cells.count;
      if (cells.second != nullptr) cells.second += cells.count;
      loops::add(consumer.kind, items + entry_at(row) * consumer.words, cells);
    }
  }
}

}  // namespace onepass::detail
