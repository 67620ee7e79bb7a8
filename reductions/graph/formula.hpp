#pragma once
// Formulas compute everything that is not per-cell: results from their records, and arithmetic on
// those results. The host and the GPU both evaluate them, to the same bits.

#include "reductions/accumulators/kinds.hpp"
#include "reductions/graph/operations.hpp"
#include "reductions/graph/time_function.hpp"

namespace onepass::detail {

/// The kinds of node in the graph. NodeSpec has the members that go with each.
enum class Form : unsigned char {
  constant,
  input,       ///< A number that is given with each sample, such as the time.
  field,       ///< The value of a stored field in the cell.
  cell_index,  ///< The cell's index along an axis.
  metric,      ///< The cell's entry in a table of the mesh, such as its width.
  arithmetic,
  shift,  ///< Operand 0, in the cell at an offset along an axis.
  /// In each Fourier mode, the power of operand 0, added to any earlier power in operand 1. With
  /// another ModePart, it is a part of the mode itself.
  power,
  column,     ///< The value of a set's column in the row. To a pass, a row is a kind of cell.
  grid_read,  ///< What a row finds in the grid at its position: see GridRead.

  // Keys divide the cells among the entries of a result.
  plane,  ///< A key: the level-0 index along an axis, which is operand 0.
  bin,    ///< A key: the bin that operand 0 falls in.
  slot,   ///< A key: operand 0 itself, which is a whole number.
  /// The entry that a cell belongs to. Operand 0 is its last key, and operand 1 is its entry under
  /// the keys before that.
  entry,
  lookup,  ///< Gives each cell the entry of the result in operand 0 that operand 1 selects.

  result,         ///< Of a reduction. Operand 0 is the argument of its accumulator's value().
  time_function,  ///< Of operand 0. Operand 1, if any, says where that has a value.
  listed,         ///< A known number for each entry of a key, such as its coordinate or its width.
  moved,          ///< The entries of operand 0, each from a neighbour along one key.
  running_sum,    ///< Of operand 0, along one of its keys.
  /// The inverse Fourier transform along the last key, of the real parts in operand 0 and any
  /// imaginary parts in operand 1.
  inverse_transform,
  spread,  ///< Operand 0, repeated along the keys that only operand 1 has.
  /// A sum or a least value over some keys of operand 0, with operand 1 as the argument of its
  /// accumulator's value().
  collapse,
  /// Looks along the last key of the counts in operand 0 for the cell whose rank is operand 1. It
  /// gives that cell's slot or, if operand 2 holds, the cell's rank within the slot.
  search,
};

constexpr int max_keys = 4;

/// A strided selection of a result's entries, numbered with the last dimension fastest.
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
  bool keyed[3] = {};   ///< Whether each operand has `width` entries, or one for all.
  bool wanted = false;  ///< Whether a GPU that evaluates it must copy it to the host.
  int held = -1;  ///< If the GPU keeps it until the host asks, where it starts among such values.
  int operands[3] = {};
  int start = 0;
  int width = 1;
  /// How many formulas, from this one on, can be evaluated in parallel. They are independent, and
  /// agree in `width` and in reduces().
  int batch_size = 1;
  union {
    Word first_word = 0;  ///< For a result: where its first item is in the records of all passes.
    Word reshape_index;   ///< If it reshapes(): a position in Table::reshapes.
    Word step_index;  ///< For a time function that a GPU advances: a position in Table::resident.
  };

  [[nodiscard]] ONEPASS_INLINE bool reshapes() const { return form >= Form::spread; }
  /// Whether each of its entries is a reduction over many entries of its operand.
  [[nodiscard]] ONEPASS_INLINE bool reduces() const { return form >= Form::collapse; }
  [[nodiscard]] ONEPASS_INLINE double operand(int which, int i, const double* table) const {
    return table[operands[which] + (keyed[which] ? i : 0)];
  }

  /// Evaluates entry i. The form must be `arithmetic` or `result`.
  [[nodiscard]] ONEPASS_INLINE double entry(int i, const double* table, const Word* records) const {
    const auto at = [&](int which) { return operand(which, i, table); };
    if (form == Form::arithmetic) return canonical(apply(op, at(0), at(1), at(2)));
    return canonical(with_kind(
        kind, [&](auto of) { return of.value(records + first_word + Word{i} * of.words, at(0)); }));
  }
};

}  // namespace onepass::detail
