#include "reductions/backends/cpu/worker.hpp"

#include <algorithm>

#include "reductions/backends/cpu/loops.hpp"

namespace onepass::detail {

void Worker::reserve(const Bytecode& bytecode) {
  interpreter_.reserve(bytecode);
  tile_.reserve(bytecode);
  columns_.reserve(bytecode);
  bundles_.reserve(bytecode);
}

void Worker::start_pass(const Blocks& blocks, const double* table) {
  blocks_ = &blocks;
  table_ = table;
  bytecode_ = nullptr;
}

void Worker::start_group(const Bytecode& bytecode, Word* record, const Patches* patches) {
  if (&bytecode == bytecode_) return;
  drain();
  bytecode_ = &bytecode;
  record_ = record;
  patches_ = patches;
  place_ = {0, bytecode.key_strides};
  interpreter_.start(bytecode, *blocks_, table_, tile_.values());
  tile_.start(bytecode, *blocks_, table_);
  columns_.start(bytecode, record);
  bundles_.start(bytecode, record);
}

void Worker::drain() {
  columns_.drain();
  bundles_.drain();
}

CellRun Worker::orient(std::size_t block, const Box& box) const {
  const int field = bytecode_->leading_field;
  std::array<int, 3> axes = axes_by_stride(
      {.box = box, .strides = field < 0 ? Index3{1, 1, 1} : blocks_->fields[field][block].strides});
  if (bytecode_->column_sums + bytecode_->column_words > 0) {
    const auto free = std::ranges::find_if(axes, [&](int axis) { return !is_key(axis); });
    // Too few columns do not fill a SIMD register, and strided loads then cost less.
    if (box.cells[axes[0]] < tuning::fewest_columns) std::rotate(axes.begin(), free, free + 1);
    // The rows of a run should share their entries, unless each row is long enough by itself.
    if (is_key(axes[1]) && !is_key(axes[2]) &&
        (is_key(axes[0]) || box.cells[axes[0]] < tuning::row_worth_an_entry)) {
      std::swap(axes[1], axes[2]);
    }
  }
  // If a store lies across the rows, the next rows should fill the cache lines that it has begun.
  const auto lies_across = [&](const Consumer& consumer) {
    return consumer.field >= 0 && axes_by_stride(*blocks_, block, consumer.field)[0] == axes[2];
  };
  if (std::ranges::any_of(bytecode_->consumers, lies_across)) std::swap(axes[1], axes[2]);
  return {.block = block, .axis = axes[0], .across = axes[1], .outer = axes[2]};
}

void Worker::visit(std::size_t block, const Box& box, const Portion& portion) {
  if (box.size() == 0) return;
  level_ = bytecode_->set == no_set ? blocks_->level(block) : Level{};
  if (patches_ != nullptr) place_ = patches_->places[block];
  CellRun shape = orient(block, box);
  in_columns_ = is_key(shape.axis) && bytecode_->column_sums + bytecode_->column_words > 0;
  const bool stages = !bytecode_->stages.empty();
  if (!stages && !in_columns_) {
    interpreter_.lengthen(shape, box.cells, true);
    for_each_run(shape, box, portion, [&](const CellRun& run) { consume(run); });
    return;
  }
  Index3 sides = box.cells;
  if (in_columns_) sides[shape.axis] = std::min<Word>(sides[shape.axis], tuning::most_columns);
  if (stages) tile_.fit(sides, shape);
  const Word wide = parts_in(box.cells[shape.axis], sides[shape.axis]);
  const Word high = parts_in(box.cells[shape.across], sides[shape.across]);
  const Word from = portion.from * wide * high;
  const Word to = portion.to * wide * high;
  for (Word number = from / portion.of; number * portion.of < to; ++number) {
    Box tile = box;
    const auto cut = [&](int axis, Word part, Word parts) {
      const auto [first, end] = Portion{part, part + 1, parts}.among(box.cells[axis]);
      tile.first[axis] += first;
      tile.cells[axis] = end - first;
    };
    if (wide * high > 1) {
      cut(shape.axis, number % wide, wide);
      cut(shape.across, number / wide, high);
    }
    interpreter_.lengthen(shape, tile.cells, !stages && !(in_columns_ && is_key(shape.outer)));
    if (stages) tile_.cover(block, tile);
    const Word start = number * portion.of;
    for_each_run(
        shape, tile,
        {std::max<Word>(from - start, 0), std::min<Word>(to - start, portion.of), portion.of},
        [&](const CellRun& run) {
          if (stages) tile_.move_to(run);
          consume(run);
        });
  }
}

inline Word Worker::entry_along(int axis, Word index) const {
  if (!is_key(axis)) return 0;
  const Word ratio = level_.ratio[axis];
  return place_.strides[axis] * (ratio == 1 ? index : floor_divide(index, ratio));
}

void Worker::consume(const CellRun& run) {
  const Word entry = place_.first + entry_along(run.across, run.first[run.across]) +
                     entry_along(run.outer, run.first[run.outer]);
  if (in_columns_) {
    columns_.move_to(
        {entry, place_.strides[run.axis], run.first[run.axis], level_.ratio[run.axis], run.length},
        run.rows * run.planes);
  }
  const bool in_parts =
      (run.rows > 1 && is_key(run.across)) || (run.planes > 1 && is_key(run.outer));
  const Index3& strides = level_.number_strides;
  Cells cells{.count = run.size(),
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
    cells.prefetch = consumer.overlaps ? interpreter_.take_prefetch() : Prefetch{};
    cells.negated = consumer.negated;
    cells.division.count = 0;
    if (consumer.field >= 0) {
      interpreter_.store(consumer.field, cells.values);
    } else if (consumer.scatters) {
      scatter(consumer, cells);
    } else if (in_columns_) {
      for (int at = 0; at < cells.prefetch.bytes * cells.count; at += 64)
        __builtin_prefetch(cells.prefetch.start + at, 0, 2);
      columns_.add(consumer, cells);
    } else if (in_parts || (run.planes > 1 && consumer.kind == Accumulator::LeastCell)) {
      add_in_parts(consumer, run, cells);
    } else {
      add(consumer, entry, cells);
    }
  }
}

inline void Worker::add(const Consumer& consumer, Word entry, Cells& cells) {
  if (consumer.divides) interpreter_.take_division(cells);
  loops::add(consumer.kind, record_ + consumer.first_word + entry * consumer.words, cells);
}

/// A long stretch of cells with one entry is summed as a row is, which is several times as fast.
void Worker::scatter(const Consumer& consumer, const Cells& cells) {
  Word* items = record_ + consumer.first_word;
  if (consumer.own_bins >= 0) return loops::count_in(graph_.bins(consumer.own_bins), items, cells);
  if (consumer.kind != Accumulator::Sum) return loops::scatter(consumer.kind, items, cells);
  const std::span<const Consumer> sums =
      consumer.bundle < 0 ? std::span(&consumer, 1) : bytecode_->bundles[consumer.bundle].sums;
  const double* entries = cells.second;
  constexpr int least = tuning::cells_worth_a_stretch;
  int done = 0;
  for (int at = 0; at + least <= cells.count;) {
    const int length = entries[at] == entries[at + least - 1]
                           ? loops::stretch_of(entries + at, cells.count - at)
                           : 0;
    if (length < least) {
      at += least / 4;
      continue;
    }
    scatter_sums(consumer, done, at);
    for (const Consumer& sum : sums) {
      loops::add(sum.kind, record_ + sum.first_word + static_cast<Word>(entries[at]) * sum.words,
                 {.count = length, .values = interpreter_.values(sum.values, at)});
    }
    done = at += length;
  }
  scatter_sums(consumer, done, cells.count);
}

void Worker::scatter_sums(const Consumer& consumer, int first, int end) {
  if (first == end) return;
  const double* entries = interpreter_.values(consumer.second, first);
  if (consumer.bundle < 0) {
    return loops::scatter(consumer.kind, record_ + consumer.first_word,
                          {.count = end - first,
                           .values = interpreter_.values(consumer.values, first),
                           .second = entries});
  }
  const Bundle& bundle = bytecode_->bundles[consumer.bundle];
  Bundles::Terms terms{};
  for (std::size_t i = 0; i < bundle.sums.size(); ++i)
    terms[i] = interpreter_.values(bundle.sums[i].values, first);
  bundles_.add(bundle, end - first, terms, entries);
}

/// Adds a run plane by plane or, if its rows have different entries, row by row.
void Worker::add_in_parts(const Consumer& consumer, const CellRun& run, Cells cells) {
  const int parts = is_key(run.across) ? run.rows : 1;
  cells.count = is_key(run.across) ? run.length : run.rows * run.length;
  for (int plane = 0; plane < run.planes; ++plane) {
    for (int row = 0; row < parts; ++row) {
      const Word entry = place_.first + entry_along(run.across, run.first[run.across] + row) +
                         entry_along(run.outer, run.first[run.outer] + plane);
      add(consumer, entry, cells);
      cells.values += cells.count;
      if (cells.second != nullptr) cells.second += cells.count;
      cells.prefetch.start += Word{cells.count} * cells.prefetch.bytes;
    }
    cells.first += level_.number_strides[run.outer];
  }
}

}  // namespace onepass::detail
