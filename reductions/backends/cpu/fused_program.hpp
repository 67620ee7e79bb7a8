#pragma once

#include <vector>

#include "reductions/passes/pass_plan.hpp"

namespace onepass::detail {

/// A group's program as the CPU runs it, in as few loops as it can. Where a fold's accumulator
/// absorbs its last operation, its pair of roots is that operation's operands.
struct FusedProgram {
  FusedProgram(const Graph& graph, const Group& group);

  Program program;
  std::vector<bool> negated;
  /// For each fold, the bins that its count finds for itself, or -1.
  std::vector<int> own_bins;
  /// The folds whose loops can overlap other work.
  std::vector<std::size_t> overlapping;
  /// Those that scatter counts, and can only fetch meanwhile.
  std::vector<std::size_t> counting;
};

}  // namespace onepass::detail
