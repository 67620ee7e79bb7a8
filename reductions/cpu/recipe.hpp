#pragma once

#include <vector>

#include "reductions/plan.hpp"

namespace onepass::detail {

/// A group as the CPU runs it, in as few loops as it can. Each fold has a pair of roots, and its
/// own loop does the last operation where it can: a sum takes two factors, and a least value may be
/// of a negation.
struct Recipe {
  Recipe(const Graph& graph, const Group& group, Sums sums);

  Program program;
  std::vector<bool> negated;
  std::vector<std::size_t> carriers;  ///< The folds whose loops can run errands.
};

/// Whether this is one sum of all cells, which stays out of the record from run to run.
inline bool is_open_sum(const Accumulator& accumulator) {
  return accumulator.gather == Gather::sum && accumulator.axis == no_axis;
}

}  // namespace onepass::detail
