#pragma once
// The arithmetic of expressions, stated once for every back end.

#include "reductions/base/portable.hpp"

/// X(name, operands, value). The operands are the doubles a, b and c.
// clang-format off
#define ONEPASS_OPERATIONS(X)                                   \
  X(negate, 1, -a)                                              \
  X(add, 2, a + b)                                              \
  X(subtract, 2, a - b)                                         \
  X(multiply, 2, a * b)                                         \
  X(divide, 2, a / b)                                           \
  X(modulo, 2, floored_modulo(a, b))                            \
  X(power, 2, ::pow(a, b))                                      \
  X(less, 2, a < b ? 1.0 : 0.0)                                 \
  X(less_equal, 2, a <= b ? 1.0 : 0.0)                          \
  X(equal, 2, a == b ? 1.0 : 0.0)                               \
  X(not_equal, 2, a != b ? 1.0 : 0.0)                           \
  X(both, 2, holds(a) && holds(b) ? 1.0 : 0.0)                  \
  X(either, 2, holds(a) || holds(b) ? 1.0 : 0.0)                \
  X(fails, 1, holds(a) ? 0.0 : 1.0)                             \
  X(select, 3, holds(a) ? b : c)                                \
  X(minimum, 2, lesser(a, b))                                   \
  X(maximum, 2, -lesser(-a, -b))                                \
  X(abs, 1, ::fabs(a))                                          \
  X(sqrt, 1, ::sqrt(a))                                         \
  X(exp, 1, ::exp(a))                                           \
  X(log, 1, ::log(a))                                           \
  X(log10, 1, ::log10(a))                                       \
  X(sin, 1, ::sin(a))                                           \
  X(cos, 1, ::cos(a))                                           \
  X(tan, 1, ::tan(a))                                           \
  X(tanh, 1, ::tanh(a))                                         \
  X(atan2, 2, ::atan2(a, b))                                    \
  X(floor, 1, ::floor(a))                                       \
  X(sign, 1, a > 0 ? 1.0 : a < 0 ? -1.0 : a + 0.0)              \
  X(nan, 1, is_nan(a) ? 1.0 : 0.0)                              \
  X(finite, 1, ::fabs(a) < infinity() ? 1.0 : 0.0)              \
  X(add_product, 3, a + b * c)                                  \
  X(subtract_product, 3, a - b * c)
// clang-format on

namespace onepass::detail {

/// A condition holds unless it is 0 or NaN.
ONEPASS_INLINE bool holds(double condition) { return ::fabs(condition) > 0; }

/// NaN if either is, and -0 is below +0. The result is negative exactly when an operand is, so
/// copying b's sign bit settles the zeros without a second comparison.
ONEPASS_INLINE double lesser(double a, double b) {
  return from_bits(bits_of(b < a || is_nan(b) ? b : a) | (bits_of(b) & sign_bit));
}

/// Takes the divisor's sign, as NumPy's mod does.
ONEPASS_INLINE double floored_modulo(double a, double b) {
  const double rest = ::fmod(a, b);
  if (rest == 0) return ::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

namespace operations {
#define ONEPASS_DEFINE(name, operands, value)                         \
  ONEPASS_INLINE double name(double a, [[maybe_unused]] double b = 0, \
                             [[maybe_unused]] double c = 0) {         \
    return value;                                                     \
  }
ONEPASS_OPERATIONS(ONEPASS_DEFINE)
#undef ONEPASS_DEFINE
}  // namespace operations

}  // namespace onepass::detail
