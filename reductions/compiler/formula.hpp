#pragma once
// How a number that is not per-cell follows from others and from records. The host and the GPU both
// evaluate these, to the same bits.

#include "reductions/accumulators/kinds.hpp"
#include "reductions/compiler/operations.hpp"

namespace onepass::detail {

/// What a node of the graph is, and what its `index` means.
enum class Form : unsigned char {
  constant,
  input,       ///< A number given with each sample; index is its slot.
  field,       ///< index is the stored field.
  cell_index,  ///< index is the axis.
  metric,      ///< The Metric `value` of axis `index`.
  plane,  ///< A key: the level-0 index in operand 0, along axis `index`, with `value` ghost planes
          ///< a side.
  arithmetic,
  shift,     ///< Operand 0, `value` cells further along axis `index`.
  bin,       ///< Which of the bins `index` operand 0 is in.
  lookup,    ///< Gives each cell the entry of operand 0 that the keys in the other operands select.
  result,    ///< Of reduction `index`. Operand 0 is the argument of its accumulator's value().
  stateful,  ///< Depends on earlier samples; index and value are the caller's to interpret.
};

/// Fills `width` entries of a table of numbers.
struct Formula {
  Form form = Form::constant;
  Op op = Op::negate;
  Accumulator kind = Accumulator::Sum;
  bool keyed[3] = {};  ///< Whether an operand has an entry for each of these, or one for all.
  int operands[3] = {};
  int start = 0;
  int width = 1;
  /// How many formulas from this one on have its width and need none of each other.
  int wave = 1;
  Word word = 0;  ///< Of a result's first item, in the records of all passes.

  /// For arithmetic and results.
  [[nodiscard]] ONEPASS_INLINE double entry(int i, const double* table, const Word* records) const {
    const auto operand = [&](int which) { return table[operands[which] + (keyed[which] ? i : 0)]; };
    if (form == Form::arithmetic) return canonical(apply(op, operand(0), operand(1), operand(2)));
    return canonical(with_kind(
        kind, [&](auto of) { return of.value(records + word + Word{i} * of.words, operand(0)); }));
  }
};

}  // namespace onepass::detail
