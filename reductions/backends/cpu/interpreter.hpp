#pragma once
// Runs bytecode over a short run of cells, with one SIMD loop for each instruction.

#include "reductions/backends/cpu/bytecode.hpp"
#include "reductions/backends/cpu/loops.hpp"
#include "reductions/backends/cpu/own_pages.hpp"
#include "reductions/backends/cpu/runs.hpp"

namespace onepass::detail {

/// Where a Tile keeps one staged value.
struct StagedPlanes {
  std::array<double*, 2 * max_reach + 1> planes{};
  Index3 first{};          ///< The cell at the start of the first plane.
  std::int64_t pitch = 0;  ///< From row to row.

  /// The value at an offset from a run's first cell.
  [[nodiscard]] double* at(const CellRun& run, const Offset& offset) const {
    const auto index = [&](int axis) { return run.first[axis] + offset[axis] - first[axis]; };
    return planes[index(run.outer)] + index(run.across) * pitch + index(run.axis);
  }
};

/// Each thread has an interpreter of its own, with the buffers for the instructions' values.
class Interpreter {
 public:
  explicit Interpreter(const Graph& graph) : graph_(graph) {}

  /// Makes room for a program. No other call allocates.
  void reserve(const Bytecode& bytecode);
  void start(const Bytecode& bytecode, const Blocks& blocks, const double* table,
             const StagedPlanes* staged);
  /// Gives a run the size that suits the program best, in a box with these sides.
  void lengthen(CellRun& run, const Index3& sides, bool may_span_planes) const;
  void move_to(const CellRun& run);
  /// Runs the instructions up to `end`.
  void advance(std::size_t end) {
    if (next_ < end) run_steps(end);
  }
  /// An instruction's values from cell `from` on, or null for instruction -1.
  [[nodiscard]] const double* values(int instruction, int from = 0) const {
    return instruction < 0 ? nullptr : values_[instruction].data + from;
  }
  void store(int field, const double* values) const;
  /// Runs a whole program, and puts the values of its last instruction in rows `pitch` apart.
  void evaluate(const CellRun& run, double* out, std::int64_t pitch);

  /// Lets a sum's loop over these cells compute a part of the next instruction. advance() computes
  /// the rest.
  void take_division(Cells& cells);
  /// Lets a loop prefetch a part of what the next run will load, if any part is left.
  Prefetch take_prefetch() {
    if (prefetches_.empty()) return {};
    const Prefetch prefetch = prefetches_.back();
    prefetches_.pop_back();
    return prefetch;
  }

 private:
  void run_steps(std::size_t end);
  /// Returns where the values are, which is `out` unless they can be read where they lie.
  loops::Rows run_step(const Bytecode::Step& step, double* out);
  void add_differences(const Bytecode::Step& step, double* out) const;
  [[nodiscard]] loops::Rows end_to_end(const double* values) const {
    return {values, run_.length, std::int64_t{run_.length} * run_.rows};
  }
  [[nodiscard]] loops::Shape shape_in(const Index3& strides) const;
  [[nodiscard]] Index3 place_in_block(const Index3& cell, const Offset& offset) const;
  loops::Rows load(const Bytecode::Step& step, double* out);
  loops::Rows load_column(const Bytecode::Step& step, double* out);
  loops::Rows read(const Bytecode::Step& step, const void* data, Type type,
                   const loops::Shape& shape, double* out) const;
  void load_wrapped(const View& view, const Index3& place, double* out) const;
  void plan_prefetches(const View& view, const char* next);
  void plan_prefetches_of_block(const View& view);
  void compute(const Bytecode::Step& step, double* out);
  /// Computes an instruction for n cells, from the start of a row on.
  void execute(const Bytecode::Step& step, int row, int plane, int n, double* out) const;

  const Graph& graph_;
  const Bytecode* bytecode_ = nullptr;
  const Blocks* blocks_ = nullptr;
  const double* table_ = nullptr;
  const StagedPlanes* staged_ = nullptr;
  CellRun run_;
  bool first_run_ = true;
  unsigned moved_ = 0;
  std::size_t next_ = 0;
  int handed_out_ = 0;  ///< How many cells of the next instruction take_division() has given away.
  OwnVector<std::array<double, tuning::run_length>> buffers_;
  OwnVector<loops::Rows> values_;
  OwnVector<Prefetch> prefetches_;
};

}  // namespace onepass::detail
