#pragma once

#include "reductions/backends/cpu/interpreter.hpp"

namespace onepass::detail {

/// Holds a program's staged values, which are the operands of its stencils, in a thread's cache. A
/// tile is a box that the thread crosses plane by plane. Each value is computed once for each cell
/// of a plane and its surroundings, and kept for as long as the planes nearby read it.
class Tile {
 public:
  explicit Tile(const Graph& graph) : interpreter_(graph) {}

  /// Makes room for a program. No other call allocates.
  void reserve(const Bytecode& bytecode);
  void start(const Bytecode& bytecode, const Blocks& blocks, const double* table);
  /// Shrinks the sides of a tile until its values fit. The axes are those of `run`.
  void fit(Index3& sides, const CellRun& run) const;
  /// Turns to a tile. If it is the same as before, its values are kept.
  void cover(std::size_t block, const Box& box);
  /// Computes what is missing for the plane of a run in that tile.
  void move_to(const CellRun& run);

  [[nodiscard]] const StagedPlanes* values() const { return values_.data(); }

 private:
  void lay_out(const CellRun& run);
  void compute(std::size_t number, const CellRun& run, int offset);

  Interpreter interpreter_;
  const Bytecode* bytecode_ = nullptr;
  const Blocks* blocks_ = nullptr;
  const double* table_ = nullptr;
  std::size_t block_ = 0;
  Box box_;
  std::optional<std::int64_t> plane_;  ///< The plane whose values it holds, if any.
  OwnVector<StagedPlanes> values_;
  OwnVector<double> memory_;
};

}  // namespace onepass::detail
