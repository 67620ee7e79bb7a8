// The functions of onepass/lazy.hpp, each of which checks its operands and makes a term.

#include <fmt/core.h>

#include <algorithm>

#include "onepass/error.hpp"
#include "reductions/chains/term.hpp"

namespace onepass::detail {

std::int64_t operand_length(const Term& term) {
  std::int64_t length = no_length;
  for (const TermPointer& operand : term.operands) {
    if (!operand || operand->length == no_length) continue;
    if (length != no_length && length != operand->length) {
      throw InputError(
          fmt::format("arrays of {} and {} elements cannot be combined", length, operand->length));
    }
    length = operand->length;
  }
  return length;
}

std::optional<Memory> common_memory(std::optional<Memory> a, std::optional<Memory> b) {
  if (a && b && *a != *b) throw InputError("a chain cannot mix host and device arrays");
  return a ? a : b;
}

TermPointer array_term(const void* data, std::size_t length, Type type, Memory memory) {
  if (length > std::size_t{longest_array}) {
    throw InputError(fmt::format("an array cannot have {} elements", length));
  }
  if (data == nullptr && length > 0) {
    throw InputError(fmt::format("an array of {} elements is a null pointer", length));
  }
  return std::make_shared<Term>(Term{.kind = Term::Kind::array,
                                     .data = data,
                                     .type = type,
                                     .length = static_cast<std::int64_t>(length),
                                     .memory = memory});
}

}  // namespace onepass::detail

namespace onepass::lazy {
namespace {

using detail::Op;
using detail::Term;
using detail::TermPointer;
using Kind = Term::Kind;
namespace statistics = detail::statistics;

TermPointer make(Term term) {
  const std::int64_t length = operand_length(term);
  if (term.kind != Kind::reduction && term.kind != Kind::extreme) term.length = length;
  for (const TermPointer& operand : term.operands) {
    if (!operand) continue;
    term.memory = detail::common_memory(term.memory, operand->memory);
    term.depth = std::max(term.depth, operand->depth + 1);
  }
  if (term.depth > detail::deepest_term) {
    throw InputError(fmt::format("an expression nests more than {} deep", detail::deepest_term));
  }
  return std::make_shared<Term>(std::move(term));
}

template <class... Operands>
Expr operate(Op op, const Operands&... operands) {
  return Expr(make({.kind = Kind::arithmetic, .operands = {operands.term()...}, .op = op}));
}

void require_array(const char* function, std::int64_t length) {
  if (length != detail::no_length) return;
  throw InputError(fmt::format("{}() needs an array, and was given a number", function));
}

Expr weighted(const char* function, Term term, const Expr& a, const Among& among) {
  term.kind = term.extreme != nullptr ? Kind::extreme : Kind::reduction;
  term.operands = {a.term(), among.where ? among.where->term() : nullptr,
                   among.weight ? among.weight->term() : nullptr};
  require_array(function, operand_length(term));
  return Expr(make(std::move(term)));
}

Expr plain(const char* function, Term term, const Expr& a, const Among& among) {
  if (among.weight) throw InputError(fmt::format("{}() takes no weight", function));
  return weighted(function, std::move(term), a, among);
}

}  // namespace

Expr::Expr(double constant) : term_(make({.value = constant})) {}

Expr index(const Expr& like) {
  require_array("index", like.term()->length);
  return Expr(make({.kind = Kind::index, .operands = {like.term()}}));
}

Expr operator-(const Expr& a) { return operate(Op::negate, a); }
Expr operator+(const Expr& a, const Expr& b) { return operate(Op::add, a, b); }
Expr operator-(const Expr& a, const Expr& b) { return operate(Op::subtract, a, b); }
Expr operator*(const Expr& a, const Expr& b) { return operate(Op::multiply, a, b); }
Expr operator/(const Expr& a, const Expr& b) { return operate(Op::divide, a, b); }
Expr operator%(const Expr& a, const Expr& b) { return operate(Op::modulo, a, b); }
Expr operator<(const Expr& a, const Expr& b) { return operate(Op::less, a, b); }
Expr operator<=(const Expr& a, const Expr& b) { return operate(Op::less_equal, a, b); }
Expr operator>(const Expr& a, const Expr& b) { return operate(Op::less, b, a); }
Expr operator>=(const Expr& a, const Expr& b) { return operate(Op::less_equal, b, a); }
Expr operator==(const Expr& a, const Expr& b) { return operate(Op::equal, a, b); }
Expr operator!=(const Expr& a, const Expr& b) { return operate(Op::not_equal, a, b); }
Expr operator&&(const Expr& a, const Expr& b) { return operate(Op::both, a, b); }
Expr operator||(const Expr& a, const Expr& b) { return operate(Op::either, a, b); }
Expr operator!(const Expr& a) { return operate(Op::fails, a); }
Expr isnan(const Expr& a) { return operate(Op::nan, a); }
Expr isfinite(const Expr& a) { return operate(Op::finite, a); }

Expr select(const Expr& condition, const Expr& then, const Expr& otherwise) {
  return operate(Op::select, condition, then, otherwise);
}
Expr min(const Expr& a, const Expr& b) { return operate(Op::minimum, a, b); }
Expr max(const Expr& a, const Expr& b) { return operate(Op::maximum, a, b); }
Expr pow(const Expr& a, const Expr& b) { return operate(Op::power, a, b); }
Expr atan2(const Expr& y, const Expr& x) { return operate(Op::atan2, y, x); }
Expr abs(const Expr& a) { return operate(Op::abs, a); }
Expr sqrt(const Expr& a) { return operate(Op::sqrt, a); }
Expr exp(const Expr& a) { return operate(Op::exp, a); }
Expr log(const Expr& a) { return operate(Op::log, a); }
Expr log10(const Expr& a) { return operate(Op::log10, a); }
Expr sin(const Expr& a) { return operate(Op::sin, a); }
Expr cos(const Expr& a) { return operate(Op::cos, a); }
Expr tan(const Expr& a) { return operate(Op::tan, a); }
Expr tanh(const Expr& a) { return operate(Op::tanh, a); }
Expr floor(const Expr& a) { return operate(Op::floor, a); }
Expr sign(const Expr& a) { return operate(Op::sign, a); }

Expr sum(const Expr& a, const Among& among) {
  return plain("sum", {.statistic = statistics::sum}, a, among);
}
Expr mean(const Expr& a, const Among& among) {
  return weighted("mean", {.statistic = statistics::mean}, a, among);
}
Expr rms(const Expr& a, const Among& among) {
  return weighted("rms", {.statistic = statistics::rms}, a, among);
}
Expr min(const Expr& a, const Among& among) {
  return plain("min", {.statistic = statistics::min}, a, among);
}
Expr max(const Expr& a, const Among& among) {
  return plain("max", {.statistic = statistics::max}, a, among);
}
Expr variance(const Expr& a, const Among& among) {
  return weighted("variance", {.statistic = statistics::variance}, a, among);
}
Expr stddev(const Expr& a, const Among& among) {
  return weighted("stddev", {.statistic = statistics::stddev}, a, among);
}
Expr skewness(const Expr& a, const Among& among) {
  return weighted("skewness", {.statistic = statistics::skewness}, a, among);
}
Expr kurtosis(const Expr& a, const Among& among) {
  return weighted("kurtosis", {.statistic = statistics::kurtosis}, a, among);
}
Count count(const Expr& condition, const Among& among) {
  return {plain("count", {.statistic = statistics::count}, condition, among)};
}
Truth any(const Expr& condition, const Among& among) {
  return {plain("any", {.statistic = statistics::any}, condition, among)};
}
Truth all(const Expr& condition, const Among& among) {
  return {plain("all", {.statistic = statistics::all}, condition, among)};
}
Extreme argmin(const Expr& a, const Among& among) {
  return {plain("argmin", {.extreme = statistics::argmin}, a, among)};
}
Extreme argmax(const Expr& a, const Among& among) {
  return {plain("argmax", {.extreme = statistics::argmax}, a, among)};
}

Sorted sort_by_key(const Expr& keys, const Expr& values) {
  require_array("sort_by_key", keys.term()->length);
  const TermPointer sort = make({.kind = Kind::sort, .operands = {keys.term(), values.term()}});
  return {Expr(make({.kind = Kind::sorted_keys, .operands = {sort}})),
          Expr(make({.kind = Kind::sorted_values, .operands = {sort}}))};
}

Store store(const Array& destination, const Expr& value) {
  if (destination.term()->kind != Kind::array) throw InputError("store() needs a borrowed array");
  return {make({.kind = Kind::store, .operands = {destination.term(), value.term()}})};
}

}  // namespace onepass::lazy
