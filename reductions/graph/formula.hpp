#pragma once
// How a number that is not per-cell follows from others and from records. The host and the GPU both
// evaluate these, to the same bits.

#include "reductions/accumulators/kinds.hpp"
#include "reductions/graph/operations.hpp"

namespace onepass::detail {

/// What a node of the graph is, and what its `index` means.
enum class Form : unsigned char {
  constant,
  input,       ///< A number given with each sample; index is its slot.
  field,       ///< index is the stored field.
  cell_index,  ///< index is the axis.
  metric,      ///< The Metric `value` of axis `index`.
  arithmetic,
  shift,  ///< Operand 0, `value` cells further along axis `index`.
  /// In each mode: the power of operand 0, transformed along the axes whose bits are in `index`,
  /// added to any earlier power in operand 1.
  power,

  plane,   ///< A key: the level-0 index in operand 0, along axis `index`, with `value` ghost planes
           ///< a side.
  bin,     ///< A key: which of the bins `index` operand 0 is in.
  slot,    ///< A key: operand 0, a whole number up to `index`, which means outside. `value` is any
           ///< dk.
  entry,   ///< Where the key in operand 0 leads, within the entry of the earlier keys in operand 1.
  lookup,  ///< Gives each cell the entry of operand 0 that operand 1 selects.

  result,    ///< Of reduction `index`. Operand 0 is the argument of its accumulator's value().
  stateful,  ///< Depends on earlier samples; index and value are the caller's to interpret.
  widths,    ///< Of the bins of the key `index`, and NaN outside them.
  spread,    ///< Operand 0, repeated along the keys that only operand 1 has.
  /// Accumulator `value` over operand 0's keys whose bits are in `index`, with operand 1 as its
  /// argument.
  collapse,
  /// Along the last key of the counts in operand 0: the slot of the cell whose rank is operand 1
  /// or, if operand 2 holds, its rank within that slot.
  search,
};

constexpr int max_keys = 4;

/// Some entries of a result, numbered with the last dimension fastest.
struct Lattice {
  int extents[max_keys] = {1, 1, 1, 1};
  int strides[max_keys] = {};
  int first = 0;

  [[nodiscard]] ONEPASS_INLINE int size() const {
    return extents[0] * extents[1] * extents[2] * extents[3];
  }
  [[nodiscard]] ONEPASS_INLINE int at(int i) const {
    int entry = first;
    for (int key = max_keys - 1; key >= 0; --key) {
      if (extents[key] == 1) continue;
      entry += i % extents[key] * strides[key];
      i /= extents[key];
    }
    return entry;
  }
};

/// Entry i of a spread, a collapse or a search reads its operand at outer.at(i) + inner.at(j), for
/// all j.
struct Reshape {
  Lattice outer;
  Lattice inner;
};

/// Fills `width` entries of a table of numbers.
struct Formula {
  Form form = Form::constant;
  Op op = Op::negate;
  Accumulator kind = Accumulator::Sum;
  bool keyed[3] = {};   ///< Whether an operand has an entry for each of these, or one for all.
  bool wanted = false;  ///< By the host, if a GPU evaluates it.
  int operands[3] = {};
  int start = 0;
  int width = 1;
  /// How many formulas from this one on have its width, fold as it does, and need none of each
  /// other.
  int wave = 1;
  /// Of a result's first item, in the records of all passes. For one that reshapes, which Reshape.
  Word word = 0;

  [[nodiscard]] ONEPASS_INLINE bool reshapes() const { return form >= Form::spread; }
  /// Whether each of its entries reads many.
  [[nodiscard]] ONEPASS_INLINE bool folds() const { return form >= Form::collapse; }
  [[nodiscard]] ONEPASS_INLINE double operand(int which, int i, const double* table) const {
    return table[operands[which] + (keyed[which] ? i : 0)];
  }

  /// For arithmetic and results.
  [[nodiscard]] ONEPASS_INLINE double entry(int i, const double* table, const Word* records) const {
    const auto at = [&](int which) { return operand(which, i, table); };
    if (form == Form::arithmetic) return canonical(apply(op, at(0), at(1), at(2)));
    return canonical(with_kind(
        kind, [&](auto of) { return of.value(records + word + Word{i} * of.words, at(0)); }));
  }
};

}  // namespace onepass::detail
