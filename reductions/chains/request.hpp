#pragma once
// What a chain asks for, as nodes of a graph whose fields are the chain's arrays.

#include <vector>

#include "reductions/chains/term.hpp"

namespace onepass::detail {

struct ChainArray {
  void* data = nullptr;  ///< Null for an array that belongs to a sort.
  Type type = Type::float64;
  std::int64_t length = 0;
  int sort = -1;  ///< The one that it is an output of.

  [[nodiscard]] std::size_t bytes() const { return length * (type == Type::float64 ? 8 : 4); }
};

/// An array, and the value that goes into it.
struct Write {
  int array = -1;
  NodeId value = no_node;
};

struct Answer {
  NodeId value = no_node;  ///< None for a store.
  NodeId location = no_node;
};

struct Request {
  Graph graph{Grid{}};
  Memory memory = Memory::host;
  std::vector<ChainArray> arrays;
  /// For each sort its keys, then its values: the array that gets them in order, and what they are.
  std::vector<std::array<Write, 2>> sorts;
  std::vector<Write> stores;
  std::vector<Answer> answers;
};

/// Throws InputError for an array that is wanted as it is, and for a mixture of memories.
Request translate(const std::vector<TermPointer>& wanted);

}  // namespace onepass::detail
