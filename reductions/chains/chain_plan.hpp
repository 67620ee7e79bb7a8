#pragma once
// A chain as the engine's passes, with sorts between them.

#include "reductions/chains/request.hpp"

namespace onepass::detail {

/// Its sorts are those that are needed, in the order in which they run.
struct ChainPlan : Request {
  PassPlan plan = {};
};

/// Throws InputError if a destination overlaps another, or an array that it does not equal.
ChainPlan plan_chain(Request request);

/// The arrays of the plan's sorts that are not the caller's.
std::vector<int> spare_arrays(const ChainPlan& chain);

}  // namespace onepass::detail
