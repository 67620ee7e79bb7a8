#pragma once
// Runs bytecode over a short run of cells, with one SIMD loop for each instruction.

#include <optional>

#include "reductions/backends/cpu/bytecode.hpp"
#include "reductions/backends/cpu/own_pages.hpp"

namespace onepass::detail {

/// Consecutive cells along one axis of one block. If the block's rows are short, a run has several.
struct CellRun {
  std::size_t block = 0;
  Index3 first{};
  int axis = 0;
  int length = 0;  ///< Of a row.
  int rows = 1;
  int across = 1;                             ///< The axis from row to row.
  std::optional<Index3> next = std::nullopt;  ///< Where the following run starts.

  [[nodiscard]] int size() const { return rows * length; }
};

/// Whether rows along this axis are contiguous doubles, which can be read without a copy.
inline bool lies_in_order(const View& view, int axis) {
  return view.type == Type::float64 && view.strides[axis] == 1;
}

/// Each thread has an interpreter of its own, with the buffers for the instructions' values.
class Interpreter {
 public:
  explicit Interpreter(const Graph& graph) : graph_(graph) {}

  /// Makes room for a program. No other call allocates.
  void reserve(const Bytecode& bytecode);
  void start(const Bytecode& bytecode, const Blocks& blocks, const double* table);
  void move_to(const CellRun& run);
  /// Runs the instructions up to `end`.
  void advance(std::size_t end) {
    if (next_ < end) run_steps(end);
  }
  /// An instruction's values from cell `from` on, or null for instruction -1.
  [[nodiscard]] const double* values(int instruction, int from = 0) const {
    return instruction < 0 ? nullptr : values_[instruction] + from;
  }
  void store(int field, const double* values) const;

  /// Lets a sum's loop compute a part of the next instruction. advance() computes the rest.
  void take_division(Division& division);
  /// Lets a loop prefetch a part of what the next run will load, if any part is left.
  Prefetch take_prefetch() {
    if (prefetches_.empty()) return {};
    const Prefetch prefetch = prefetches_.back();
    prefetches_.pop_back();
    return prefetch;
  }

 private:
  void run_steps(std::size_t end);
  [[nodiscard]] const char* address(const View& view, const Index3& cell,
                                    const Offset& offset) const;
  const double* load(const Bytecode::Step& step, double* out);
  void compute(const Bytecode::Step& step, double* out);
  /// Computes an instruction for n cells, from the start of a row on.
  void execute(const Bytecode::Step& step, int row, int n, double* out) const;

  const Graph& graph_;
  const Bytecode* bytecode_ = nullptr;
  const Blocks* blocks_ = nullptr;
  const double* table_ = nullptr;
  CellRun run_;
  bool first_run_ = true;
  unsigned moved_ = 0;
  std::size_t next_ = 0;
  int handed_out_ = 0;  ///< How many cells of the next instruction take_division() has given away.
  OwnVector<std::array<double, tuning::run_length>> buffers_;
  OwnVector<const double*> values_;
  OwnVector<Prefetch> prefetches_;
};

}  // namespace onepass::detail
