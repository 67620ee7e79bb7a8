#pragma once
// A chain as passes and sorts, in the order in which they run.

#include <string>
#include <variant>

#include "reductions/chains/request.hpp"
#include "reductions/program.hpp"

namespace onepass::detail {

/// One pass over arrays of one length.
struct Sweep {
  std::int64_t length = 0;
  std::vector<int> accumulators;
  std::vector<Write> writes;
  /// Its roots come in pairs: each accumulator's value and mask, then each write's value and none.
  Program program;
  /// The nodes, not arrays, that can be evaluated once it is done, in order.
  std::vector<NodeId> numbers;
};

/// Arrays, each as keys and then values.
struct Sort {
  std::array<int, 2> in{};
  std::array<int, 2> out{};
  /// All four arrays are the sort's own, so it needs no others and may swap the inputs' memory with
  /// the outputs'.
  bool owns_all = false;
};

using Step = std::variant<Sweep, Sort>;

struct ChainPlan : Request {
  std::vector<Step> steps;
};

/// Throws InputError if a destination overlaps another, or an array that it does not equal.
ChainPlan plan_chain(Request request);

std::string describe(const ChainPlan& plan);

}  // namespace onepass::detail
