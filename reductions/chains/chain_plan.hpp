#pragma once
// A chain as the engine's passes, with sorts between them.

#include "reductions/chains/request.hpp"

namespace onepass::detail {

/// A planned request. Only the sorts that are needed remain, in the order in which they run.
struct ChainPlan : Request {
  PassPlan plan = {};
};

/// Throws InputError if a destination overlaps another, or an array that it does not equal.
ChainPlan plan_chain(Request request);

/// The temporary arrays that the sorts need, beside the caller's.
std::vector<int> spare_arrays(const ChainPlan& chain);

}  // namespace onepass::detail
