#pragma once
// Expressions over host or device arrays. They only describe work: evaluate() and Chain, in
// onepass/chain.hpp, do it. Arithmetic is in double and follows the language of diagnostics.
//
// A function here throws InputError if its arrays differ in length or are not in the same memory.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "onepass/view.hpp"

namespace onepass::detail {
struct Term;
using TermPointer = std::shared_ptr<const Term>;
TermPointer array_term(const void* data, std::size_t length, Type type, Memory memory);
}  // namespace onepass::detail

namespace onepass::lazy {

/// An array or a number, not yet computed. Copies are cheap.
class Expr {
 public:
  Expr(double constant);
  explicit Expr(detail::TermPointer term) : term_(std::move(term)) {}

  /// For the library's own use.
  [[nodiscard]] const detail::TermPointer& term() const { return term_; }

 private:
  detail::TermPointer term_;
};

/// An array that store() may write.
struct Array : Expr {
  explicit Array(detail::TermPointer term) : Expr(std::move(term)) {}
};

/// Numbers that come back as std::int64_t, as bool and as Located. In an expression, an Extreme
/// is its value.
struct Count : Expr {};
struct Truth : Expr {};
struct Extreme : Expr {};

/// An extreme and its index. If there are no elements, they are NaN and -1.
struct Located {
  double value;
  std::int64_t index;
};

struct Store {
  detail::TermPointer term;
};

template <class T>
concept Element = std::same_as<const T, const double> || std::same_as<const T, const float> ||
    std::same_as<const T, const std::int32_t>;

/// Borrows an array, which must outlive whatever is evaluated from it. It is an Array unless its
/// elements are const.
template <Element T>
auto array(Memory memory, T* data, std::size_t length) {
  constexpr Type type = std::is_integral_v<T> ? Type::int32
                        : sizeof(T) == 4      ? Type::float32
                                              : Type::float64;
  using Result = std::conditional_t<std::is_const_v<T>, Expr, Array>;
  return Result(detail::array_term(data, length, type, memory));
}

/// The same for a std::vector, std::array or std::span on the host.
template <class Container>
auto array(Container& container) {
  return array(Memory::host, std::data(container), std::size(container));
}

/// 0, 1, 2 and so on, as long as `like`.
Expr index(const Expr& like);

Expr operator-(const Expr& a);
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
/// Has the sign of b.
Expr operator%(const Expr& a, const Expr& b);

/// These give 1 or 0. A condition holds unless it is 0 or NaN.
Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);
Expr operator==(const Expr& a, const Expr& b);
Expr operator!=(const Expr& a, const Expr& b);
Expr operator&&(const Expr& a, const Expr& b);
Expr operator||(const Expr& a, const Expr& b);
Expr operator!(const Expr& a);
Expr isnan(const Expr& a);
Expr isfinite(const Expr& a);

Expr select(const Expr& condition, const Expr& then, const Expr& otherwise);
Expr min(const Expr& a, const Expr& b);
Expr max(const Expr& a, const Expr& b);
Expr pow(const Expr& a, const Expr& b);
Expr atan2(const Expr& y, const Expr& x);
Expr abs(const Expr& a);
Expr sqrt(const Expr& a);
Expr exp(const Expr& a);
Expr log(const Expr& a);
Expr log10(const Expr& a);
Expr sin(const Expr& a);
Expr cos(const Expr& a);
Expr tan(const Expr& a);
Expr tanh(const Expr& a);
Expr floor(const Expr& a);
Expr sign(const Expr& a);

/// Selects and weighs the elements of a reduction, as in `sum(x, {.where = x > 0})`. Only mean, rms
/// and the moments take a weight.
struct Among {
  std::optional<Expr> where = std::nullopt;
  std::optional<Expr> weight = std::nullopt;
};

/// Sums are reproducible: their bits depend on neither the memory nor the number of threads.
Expr sum(const Expr& a, const Among& among = {});
Expr mean(const Expr& a, const Among& among = {});
Expr rms(const Expr& a, const Among& among = {});
Expr min(const Expr& a, const Among& among = {});
Expr max(const Expr& a, const Among& among = {});
Expr variance(const Expr& a, const Among& among = {});
Expr stddev(const Expr& a, const Among& among = {});
Expr skewness(const Expr& a, const Among& among = {});
Expr kurtosis(const Expr& a, const Among& among = {});
Count count(const Expr& condition, const Among& among = {});
Truth any(const Expr& condition, const Among& among = {});
Truth all(const Expr& condition, const Among& among = {});
Extreme argmin(const Expr& a, const Among& among = {});
Extreme argmax(const Expr& a, const Among& among = {});

struct Sorted {
  Expr keys;
  Expr values;
};

/// A stable sort in rising order, with -0 equal to +0. NaN keys come last. The exception is a NaN
/// whose sign bit is set, in keys that are a borrowed array: it comes first.
Sorted sort_by_key(const Expr& keys, const Expr& values);

/// Writes an expression to an array; a number fills it. Storing to int32 rounds towards zero and
/// saturates, with 0 for NaN. The destination may be an array that the chain reads: every read sees
/// the old values.
[[nodiscard]] Store store(const Array& destination, const Expr& value);

}  // namespace onepass::lazy
