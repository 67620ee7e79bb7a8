#pragma once
// A chain as the engine's passes, with sorts between them.

#include <string>

#include "reductions/chains/request.hpp"

namespace onepass::detail {

/// Its sorts are those that are needed, in the order in which they run.
struct ChainPlan : Request {
  PassPlan plan = {};

  /// Calls `sort` and `pass` in the order in which they run. `pass` gets a number.
  void each_step(const auto& sort, const auto& pass) const {
    auto next = sorts.begin();
    for (std::size_t i = 0; i < plan.passes.size(); ++i) {
      while (next != sorts.end() && next->level <= plan.passes[i].level) sort(*next++);
      pass(i);
    }
    while (next != sorts.end()) sort(*next++);
  }
};

/// Throws InputError if a destination overlaps another, or an array that it does not equal.
ChainPlan plan_chain(Request request);

/// The arrays of the plan's sorts that are not the caller's.
std::vector<int> spare_arrays(const ChainPlan& chain);

std::string describe(const ChainPlan& chain);

}  // namespace onepass::detail
