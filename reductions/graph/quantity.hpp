#pragma once
// Formulas in their usual notation: `(lower + upper) * 0.5` adds two operations to the graph.

#include <concepts>

#include "reductions/graph/graph.hpp"

namespace onepass::detail {

/// A node that knows its graph. It can stand wherever a NodeId is wanted.
struct Quantity {
  Quantity() = default;
  Quantity(Graph& of, NodeId node) : graph(&of), id(node) {}
  operator NodeId() const { return id; }
  explicit operator bool() const = delete;  ///< A condition has no value until it is sampled.
  const Node* operator->() const { return &(*graph)[id]; }

  Graph* graph = nullptr;
  NodeId id = no_node;
};

inline Quantity constant(Graph& graph, double value) { return {graph, graph.constant(value)}; }

inline NodeId node_of(Graph& graph, double number) { return graph.constant(number); }
inline NodeId node_of(Graph& /*graph*/, Quantity quantity) { return quantity; }
Graph& graph_of(Quantity first, auto... /*rest*/) { return *first.graph; }
Graph& graph_of(double /*first*/, auto... rest) { return graph_of(rest...); }

/// An integer is refused, since it could be a number or a NodeId. Write 2.0, or Quantity(graph,
/// id).
template <class T>
concept QuantityOrDouble = std::same_as<T, Quantity> || std::same_as<T, double>;

Quantity operate(Op op, QuantityOrDouble auto... operands) {
  Graph& graph = graph_of(operands...);
  return {graph, graph.operate(op, node_of(graph, operands)...)};
}

/// At least one of two operands is a quantity.
template <class B, class A>
concept Beside = std::same_as<A, Quantity> || std::same_as<B, Quantity>;

Quantity operator+(auto a, Beside<decltype(a)> auto b) { return operate(Op::add, a, b); }
Quantity operator-(auto a, Beside<decltype(a)> auto b) { return operate(Op::subtract, a, b); }
Quantity operator*(auto a, Beside<decltype(a)> auto b) { return operate(Op::multiply, a, b); }
Quantity operator/(auto a, Beside<decltype(a)> auto b) { return operate(Op::divide, a, b); }
Quantity operator<(auto a, Beside<decltype(a)> auto b) { return operate(Op::less, a, b); }
Quantity operator>(auto a, Beside<decltype(a)> auto b) { return operate(Op::less, b, a); }
Quantity operator<=(auto a, Beside<decltype(a)> auto b) { return operate(Op::less_equal, a, b); }
Quantity operator>=(auto a, Beside<decltype(a)> auto b) { return operate(Op::less_equal, b, a); }
Quantity operator==(auto a, Beside<decltype(a)> auto b) { return operate(Op::equal, a, b); }
Quantity operator!=(auto a, Beside<decltype(a)> auto b) { return operate(Op::not_equal, a, b); }
Quantity operator&&(auto a, Beside<decltype(a)> auto b) { return operate(Op::both, a, b); }
Quantity operator||(auto a, Beside<decltype(a)> auto b) { return operate(Op::either, a, b); }
inline Quantity operator-(Quantity a) { return operate(Op::negate, a); }
inline Quantity operator!(Quantity a) { return operate(Op::fails, a); }
Quantity select(Quantity test, auto yes, auto no) { return operate(Op::select, test, yes, no); }
inline bool is_known_to_fail(Quantity /*test*/) { return false; }
inline Quantity rounded_up(Quantity value) { return operate(Op::ceil, value); }
/// It takes a whole number, and does not rely on the last bit of a maths library.
inline Quantity two_to_the(Quantity power) {
  return operate(Op::round, operate(Op::power, 2.0, power));
}

inline Quantity shifted(Quantity value, int axis, int cells) {
  return {*value.graph, value.graph->shift(value, axis, cells)};
}

/// See Graph::collapse(). A sum is divided by `divisor`.
inline Quantity collapse(Accumulator kind, Quantity result, unsigned which, double divisor = 1) {
  Graph& graph = *result.graph;
  return {graph, graph.collapse(kind, result, which, graph.constant(divisor))};
}

}  // namespace onepass::detail
