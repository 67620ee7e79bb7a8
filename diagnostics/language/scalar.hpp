#pragma once
// Formulas for the functions of vectors. `a*b + c` translates exactly as that text would in an
// expression, so a vector form has the nodes and the signature of its hand-expanded form.

#include "diagnostics/language/operators.hpp"

namespace onepass::detail {

/// A component that knows its graph. One without a graph is a term that is absent: it is left out
/// of sums, and makes a product absent.
struct Scalar {
  Graph* graph = nullptr;
  Translation translation = {};

  [[nodiscard]] bool is_absent() const { return graph == nullptr; }
  [[nodiscard]] Scalar apply(Op op) const { return {graph, operate(*graph, op, {translation})}; }
  [[nodiscard]] Scalar apply(Op op, const Scalar& other) const {
    return {graph, operate(*graph, op, {translation, other.translation})};
  }
  [[nodiscard]] Scalar number(double value) const { return {graph, detail::number(*graph, value)}; }

  friend Scalar operator+(const Scalar& a, const Scalar& b) {
    return a.is_absent() ? b : b.is_absent() ? a : a.apply(Op::add, b);
  }
  friend Scalar operator-(const Scalar& a, const Scalar& b) {
    return b.is_absent() ? a : a.is_absent() ? b.apply(Op::negate) : a.apply(Op::subtract, b);
  }
  friend Scalar operator*(const Scalar& a, const Scalar& b) {
    if (a.is_absent() || b.is_absent()) return {};
    const bool is_square = a.translation.signature == b.translation.signature &&
                           a.translation.node == b.translation.node;
    return is_square ? a.apply(Op::power, a.number(2)) : a.apply(Op::multiply, b);
  }
  friend Scalar operator/(const Scalar& a, const Scalar& b) { return a.apply(Op::divide, b); }
};

}  // namespace onepass::detail
