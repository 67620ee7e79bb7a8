#pragma once
// Runs a tape over a short run of cells, one SIMD loop an instruction.

#include <optional>

#include "reductions/backends/cpu/bytecode.hpp"
#include "reductions/backends/cpu/own_pages.hpp"

namespace onepass::detail {

/// Consecutive cells along one axis of one block. Where rows are short, it holds several.
struct Run {
  std::size_t block = 0;
  Index3 first{};
  int axis = 0;
  int length = 0;  ///< Of a row.
  int rows = 1;
  int across = 1;                             ///< The axis from row to row.
  std::optional<Index3> next = std::nullopt;  ///< Where the following run starts.

  [[nodiscard]] int size() const { return rows * length; }
};

/// Then a row can be used in place.
inline bool lies_in_order(const View& view, int axis) {
  return view.type == Type::float64 && view.strides[axis] == 1;
}

/// One thread's working memory.
class Interpreter {
 public:
  explicit Interpreter(const Graph& graph) : graph_(graph) {}

  /// Makes room for a tape. Nothing else allocates.
  void reserve(const Bytecode& bytecode);
  void start(const Bytecode& bytecode, const Blocks& blocks, const double* table);
  void move_to(const Run& run);
  /// Runs the instructions up to `end`.
  void advance(std::size_t end) {
    if (next_ < end) run_steps(end);
  }
  /// Null for instruction -1.
  [[nodiscard]] const double* values(int instruction, int from = 0) const {
    return instruction < 0 ? nullptr : values_[instruction] + from;
  }
  void store(int field, const double* values) const;

  /// Hands out a part of the next instruction. advance() does what is left of it.
  void take_division(Division& division);
  /// Hands out a part of what the next run will load, if any is left.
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
  /// Gives n cells their values, from the start of a row on.
  void execute(const Bytecode::Step& step, int row, int n, double* out) const;

  const Graph& graph_;
  const Bytecode* bytecode_ = nullptr;
  const Blocks* blocks_ = nullptr;
  const double* table_ = nullptr;
  Run run_;
  bool first_run_ = true;
  unsigned moved_ = 0;
  std::size_t next_ = 0;
  int handed_out_ = 0;  ///< Cells of the next instruction.
  OwnVector<std::array<double, tuning::run_length>> buffers_;
  OwnVector<const double*> values_;
  OwnVector<Prefetch> prefetches_;
};

}  // namespace onepass::detail
