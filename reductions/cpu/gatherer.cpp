#include "reductions/cpu/gatherer.hpp"

#include <algorithm>
#include <utility>

#include "reductions/cpu/loops.hpp"

namespace onepass::detail {
namespace {

/// Keeps what two threads write off one cache line.
constexpr std::size_t padding = 16;

}  // namespace

Gatherer::Gatherer(const Graph& graph, const Pass& pass, Sums sums)
    : graph_(graph), pass_(pass), sums_(sums), record_(pass.items.words() + padding) {
  std::size_t folds = 0;
  for (const Group& group : pass.groups) folds = std::max(folds, group.folds.size());
  open_.resize(folds + padding);
}

void Gatherer::reset() { detail::reset(record_, pass_.items); }

void Gatherer::start(const Group& group, const Recipe& recipe) {
  group_ = &group;
  recipe_ = &recipe;
  for (std::size_t i = 0; i < group.folds.size(); ++i) {
    const Fold& fold = group.folds[i];
    Word* item = &record_[pass_.items.word_of(section_of(fold.accumulator.gather), fold.item)];
    open_[i] = {item, is_open_sum(fold.accumulator) ? sequel_of(item) : BinnedSum()};
  }
}

void Gatherer::settle() {
  for (std::size_t i = 0; i < group_->folds.size(); ++i) {
    if (!is_open_sum(group_->folds[i].accumulator)) continue;
    auto& [item, sum] = open_[i];
    merge_sum(item, sum);
    sum = sequel_of(item);
  }
}

void Gatherer::gather(const Turn& turn, const Run& run, Interpreter& interpreter) {
  const std::size_t fold = turn.pair;
  interpreter.advance(turn.ready);
  const double* first = interpreter.values(recipe_->program.roots[2 * fold]);
  const double* second = interpreter.values(recipe_->program.roots[2 * fold + 1]);
  const Accumulator& accumulator = group_->folds[fold].accumulator;
  auto& [item, sum] = open_[fold];
  if (is_open_sum(accumulator) && sums_ == Sums::fast) {
    sum.add(loops::plain_sum(run.size(), first, second));
  } else if (is_open_sum(accumulator)) {
    loops::add_terms(sum, run.size(), first, second, interpreter.take_wish(),
                     interpreter.take_errand(turn.errand));
  } else if (accumulator.gather == Gather::histogram) {
    const Histogram& histogram = graph_.histogram(accumulator.histogram);
    const Binning binning = histogram.binning;
    for (int i = 0; i < run.size(); ++i) {
      if (second == nullptr || holds(second[i])) {
        ++item[binning.bin_of(first[i], histogram.edges.data())];
      }
    }
  } else if (accumulator.gather == Gather::least_cell) {
    find_least_cell(item, run, first, second);
  } else if (accumulator.axis == no_axis) {
    add(fold, item, run.size(), first, second);
  } else {
    const Word words = words_per_item(section_of(accumulator.gather));
    Word* plane = item + run.first[accumulator.axis] * words;
    const int cells = accumulator.axis == run.across ? run.length : run.size();
    for (int i = 0; i < run.size(); i += cells, plane += words) {
      add(fold, plane, cells, first + i, second == nullptr ? nullptr : second + i);
    }
  }
}

void Gatherer::add(std::size_t fold, Word* item, int n, const double* values,
                   const double* factors) const {
  const Gather gather = group_->folds[fold].accumulator.gather;
  if (gather == Gather::sum) {
    BinnedSum sum = sequel_of(item);
    sums_ == Sums::fast ? sum.add(loops::plain_sum(n, values, factors))
                        : loops::add_terms(sum, n, values, factors);
    merge_sum(item, sum);
  } else if (gather == Gather::count) {
    *item += loops::count(n, values);
  } else if (const bool negated = recipe_->negated[fold];
             loops::may_undercut(n, values, negated, value_of(*item))) {
    merge_least(item, key_of(loops::least(n, values, negated)));
  }
}

void Gatherer::find_least_cell(Word* item, const Run& run, const double* values,
                               const double* mask) const {
  if (key_of(loops::least(run.size(), values, false)) < static_cast<Bits>(item[0])) return;
  const Index3& cells = graph_.grid().cells;
  const Index3 strides{1, cells[0], cells[0] * cells[1]};
  const Word first = run.first[0] + run.first[1] * strides[1] + run.first[2] * strides[2];
  LeastCell least;
  for (int row = 0, at = 0; row < run.rows; ++row) {
    for (int i = 0; i < run.length; ++i, ++at) {
      if (mask != nullptr && !holds(mask[at])) continue;
      least.merge({key_of(values[at]), first + row * strides[run.across] + i * strides[run.axis]});
    }
  }
  merge_least_cell(item, least);
}

}  // namespace onepass::detail
