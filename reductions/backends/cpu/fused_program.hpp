#pragma once

#include <vector>

#include "reductions/passes/pass_plan.hpp"

namespace onepass::detail {

/// A subtraction with a constant is the term of a stencil: (operand 0 - operand 1) * constant, plus
/// operand 2 if there is one.
inline bool is_difference(const Instruction& instruction) {
  return instruction.kind == Instruction::Kind::arithmetic && instruction.constant != 0;
}

/// A group's program, with operations fused so that the CPU runs as few loops as it can. Where a
/// reduction's accumulator absorbs the last operation, the reduction's two roots are the operands
/// of that operation.
struct FusedProgram {
  /// The program of a staged value is given those that come before it, and stages no others.
  FusedProgram(const Graph& graph, const Group& group, const std::vector<Type>& types,
               const std::vector<NodeId>* earlier_stages = nullptr);

  Program program;
  std::vector<NodeId> staged;  ///< The values that it reads from a tile.
  std::vector<bool> negated;
  /// For each reduction, the bins that its counting loop finds itself, or -1.
  std::vector<int> own_bins;
  /// The reductions whose loops can prefetch and divide as they run.
  std::vector<std::size_t> overlapping;
  /// The scattered counts, whose loops can only prefetch.
  std::vector<std::size_t> counting;
};

}  // namespace onepass::detail
