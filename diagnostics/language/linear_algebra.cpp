// Products and other functions of vectors and matrices.

#include <numeric>

#include "diagnostics/language/call.hpp"
#include "diagnostics/language/scalar.hpp"

namespace onepass::detail {
namespace {

/// A positional argument whose components can stand in formulas.
struct Operand {
  Operand(const Call& call, std::size_t which) : graph(&call.graph()), value(&call.whole(which)) {}
  Scalar operator[](std::size_t i) const { return {graph, value->components[i]}; }
  const Value* operator->() const { return value; }

  Graph* graph;
  const Value* value;
};

std::pair<Operand, Operand> two_operands(const Call& call) {
  call.expect(2);
  return {{call, 0}, {call, 1}};
}

[[noreturn]] void refuse_pair(const Call& call, const char* wanted) {
  call.fail(fmt::format("it takes {}, not {} and {}", wanted, describe(call.whole(0).shape),
                        describe(call.whole(1).shape)));
}

Operand matrix_operand(const Call& call, bool square) {
  call.expect(1);
  const Operand m(call, 0);
  if (m->shape.size() == 2 && (!square || m->shape[0] == m->shape[1])) return m;
  call.fail(
      fmt::format("it takes a {}matrix, not {}", square ? "square " : "", describe(m->shape)));
}

Scalar sum_of_products(const Operand& a, const Operand& b) {
  Scalar total;
  for (std::size_t i = 0; i < a->size(); ++i) total = total + a[i] * b[i];
  return total;
}

/// Contracts the last index of the first argument with the first of the second.
Value dot(Call& call) {
  const auto both = two_operands(call);
  const Operand& a = both.first;
  const Operand& b = both.second;
  if (a->is_scalar() || b->is_scalar() || a->shape.back() != b->shape.front())
    refuse_pair(call, "vectors or matrices whose inner lengths are equal");
  Shape shape(a->shape.begin(), a->shape.end() - 1);
  shape.insert(shape.end(), b->shape.begin() + 1, b->shape.end());
  const std::size_t inner = a->shape.back();
  const std::size_t columns = b->size() / inner;
  return {shape, [&](std::size_t i) {
            Scalar total;
            for (std::size_t k = 0; k < inner; ++k)
              total = total + a[i / columns * inner + k] * b[k * columns + i % columns];
            return total.translation;
          }};
}

Value inner(Call& call) {
  const auto [a, b] = two_operands(call);
  if (a->shape != b->shape) refuse_pair(call, "two values of one shape");
  return sum_of_products(a, b).translation;
}

Value outer(Call& call) {
  const auto both = two_operands(call);
  const Operand& a = both.first;
  const Operand& b = both.second;
  Shape shape = a->shape;
  shape.insert(shape.end(), b->shape.begin(), b->shape.end());
  return {shape, [&](std::size_t i) { return (a[i / b->size()] * b[i % b->size()]).translation; }};
}

Value cross(Call& call) {
  const auto both = two_operands(call);
  const Operand& a = both.first;
  const Operand& b = both.second;
  if (a->shape != Shape{3} || b->shape != Shape{3}) refuse_pair(call, "two vectors of 3");
  return {{3}, [&](std::size_t i) {
            const std::size_t j = (i + 1) % 3;
            const std::size_t k = (i + 2) % 3;
            return (a[j] * b[k] - a[k] * b[j]).translation;
          }};
}

Value norm(Call& call) {
  call.expect(1);
  const Operand a(call, 0);
  return (a->is_scalar() ? a[0].apply(Op::abs) : sum_of_products(a, a).apply(Op::sqrt)).translation;
}

Value trace(Call& call) {
  const Operand m = matrix_operand(call, true);
  Scalar total;
  for (std::size_t i = 0; i < m->size(); i += m->shape[0] + 1) total = total + m[i];
  return total.translation;
}

/// The determinant of a matrix's last rows in some of its columns, expanded along the first of
/// them.
Scalar minor_of(const Operand& m, const std::vector<std::size_t>& columns) {
  const std::size_t n = m->shape[0];
  const std::size_t row = n - columns.size();
  if (columns.size() == 1) return m[row * n + columns[0]];
  Scalar total;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::vector<std::size_t> others = columns;
    std::erase(others, columns[i]);
    const Scalar term = m[row * n + columns[i]] * minor_of(m, others);
    total = i % 2 == 0 ? total + term : total - term;
  }
  return total;
}

Value det(Call& call) {
  constexpr std::size_t most_rows = 4;
  const Operand m = matrix_operand(call, true);
  if (m->shape[0] > most_rows) call.fail(fmt::format("it takes up to {} rows", most_rows));
  std::vector<std::size_t> columns(m->shape[0]);
  std::iota(columns.begin(), columns.end(), 0);
  return minor_of(m, columns).translation;
}

Value transpose(Call& call) {
  const Operand m = matrix_operand(call, false);
  const std::size_t rows = m->shape[0];
  const std::size_t columns = m->shape[1];
  return {{columns, rows},
          [&](std::size_t i) { return m[i % rows * columns + i / rows].translation; }};
}

Value sym(Call& call) {
  const Operand m = matrix_operand(call, true);
  const std::size_t n = m->shape[0];
  return {
      m->shape, [&](std::size_t i) {
        const std::size_t mirror = i % n * n + i / n;
        if (mirror == i) return m[i].translation;
        return (m[i].number(0.5) * (m[std::min(i, mirror)] + m[std::max(i, mirror)])).translation;
      }};
}

}  // namespace

void add_linear_algebra(std::map<std::string, VectorFunction>& table) {
  table.insert({{"dot", dot},
                {"@", dot},
                {"inner", inner},
                {"outer", outer},
                {"cross", cross},
                {"norm", norm},
                {"trace", trace},
                {"det", det},
                {"transpose", transpose},
                {"sym", sym}});
}

}  // namespace onepass::detail
