#pragma once
// A chain as the engine's passes, with sorts between them. The fields of its graph are its arrays.

#include <vector>

#include "reductions/chains/term.hpp"
#include "reductions/passes/pass_plan.hpp"

namespace onepass::detail {

struct ChainArray {
  void* data = nullptr;  ///< Null for an array that belongs to a sort.
  Type type = Type::float64;
  std::int64_t length = 0;
  int sort = -1;  ///< The sort that writes it, if any.

  [[nodiscard]] std::size_t bytes() const { return length * size_of(type); }
};

/// A sort by key. Each pair has the keys, then the values.
struct Sort {
  std::array<NodeId, 2> nodes{};
  std::array<int, 2> out{};
  int depth = 0;  ///< It runs before the passes of this depth.
  std::array<int, 2> in{};
  /// Whether all four arrays are temporary. The sort then needs no others, and may leave its
  /// results in the inputs.
  bool owns_all = false;
};

struct Answer {
  NodeId value = no_node;  ///< None for a store.
  NodeId location = no_node;
};

/// Arrays lie along x, from 0.
inline Region elements(std::int64_t length) { return Region({{}, {length, 1, 1}}); }

struct ChainPlan {
  Graph graph{Grid{.cells = {longest_array, 1, 1}}};
  Memory memory = Memory::host;
  std::vector<ChainArray> arrays;
  std::vector<Sort> sorts;  ///< After plan_chain(), only those that are needed, in running order.
  std::vector<Store> stores;
  std::vector<Answer> answers;
  PassPlan plan;
};

/// Turns lazy expressions into a graph. Throws InputError for an array that is neither reduced nor
/// stored, and for a mixture of host and device arrays.
ChainPlan translate(const std::vector<TermPointer>& wanted);

/// Chooses the passes and the sorts' `in` arrays. Throws InputError if a destination overlaps
/// another, or an array that it does not equal.
ChainPlan plan_chain(ChainPlan chain);

/// The temporary arrays that the sorts need, beside the caller's.
std::vector<int> spare_arrays(const ChainPlan& chain);

}  // namespace onepass::detail
