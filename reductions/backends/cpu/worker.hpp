#pragma once

#include <vector>

#include "reductions/backends/cpu/bundles.hpp"
#include "reductions/backends/cpu/columns.hpp"
#include "reductions/backends/cpu/tile.hpp"
#include "reductions/passes/patches.hpp"

namespace onepass::detail {

/// One thread's part of a pass: it visits parts of blocks, and adds their cells to a record.
class alignas(page_bytes) Worker {
 public:
  explicit Worker(const Graph& graph) : graph_(graph), interpreter_(graph), tile_(graph) {}

  /// Makes room for a program. No other call allocates.
  void reserve(const Bytecode& bytecode);
  void start_pass(const Blocks& blocks, const double* table);
  /// Turns to a group, after a drain() if that is a change. One that is shared out has `patches`.
  void start_group(const Bytecode& bytecode, Word* record, const Patches* patches = nullptr);
  /// Runs the group over a portion of a box, which lies in a block.
  void visit(std::size_t block, const Box& box, const Portion& portion);
  /// Moves what its accumulators still hold into the record.
  void drain();

 private:
  /// A run with the axes on which to cross a box.
  [[nodiscard]] CellRun orient(std::size_t block, const Box& box) const;
  [[nodiscard]] bool is_key(int axis) const { return bytecode_->key_strides[axis] != 0; }
  [[nodiscard]] Word entry_along(int axis, Word index) const;
  void consume(const CellRun& run);
  void add(const Consumer& consumer, Word entry, Cells& cells);
  void scatter(const Consumer& consumer, const Cells& cells);
  void scatter_sums(const Consumer& consumer, int first, int end);
  void add_in_parts(const Consumer& consumer, const CellRun& run, Cells cells);

  const Graph& graph_;
  Interpreter interpreter_;
  Tile tile_;
  Columns columns_;
  Bundles bundles_;
  const Blocks* blocks_ = nullptr;
  const double* table_ = nullptr;
  const Bytecode* bytecode_ = nullptr;
  Word* record_ = nullptr;
  const Patches* patches_ = nullptr;
  EntryPlace place_;  ///< Of the current block.
  Level level_;
  bool in_columns_ = false;
};

}  // namespace onepass::detail
