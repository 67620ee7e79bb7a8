#pragma once
// The arithmetic of expressions, stated once for every back end.

#include "reductions/base/portable.hpp"

/// X(name, operands, value). The operands are the doubles a, b and c. Files keep the names of the
/// operators, in the signatures of their diagnostics.
// clang-format off
#define ONEPASS_BASIC_OPERATIONS(X)                             \
  X(negate, 1, -a)                                              \
  X(add, 2, a + b)                                              \
  X(subtract, 2, a - b)                                         \
  X(multiply, 2, a * b)                                         \
  X(divide, 2, a / b)                                           \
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
  X(floor, 1, ::floor(a))                                       \
  X(ceil, 1, ::ceil(a))                                         \
  X(round, 1, ::rint(a))                                        \
  X(sign, 1, a > 0 ? 1.0 : a < 0 ? -1.0 : a + 0.0)              \
  X(heaviside, 2, a > 0 ? 1.0 : a < 0 ? 0.0 : a == 0 ? b : a)   \
  X(nan, 1, is_nan(a) ? 1.0 : 0.0)                              \
  X(finite, 1, ::fabs(a) < infinity() ? 1.0 : 0.0)              \
  X(binade, 1, from_bits(bits_of(a) & bits_of(infinity())))     \
  X(random, 3, uniform_random(a, b, c))                         \
  X(digit, 3, digit_of(a, b, c))                                \
  X(past_digit, 3, past_digit_of(a, b, c))                      \
  X(add_product, 3, a + b * c)                                  \
  X(subtract_product, 3, a - b * c)

/// These are long routines of a maths library, and most round differently on the CPU and the GPU.
#define ONEPASS_LIBRARY_OPERATIONS(X)                           \
  X(modulo, 2, floored_modulo(a, b))                            \
  X(power, 2, ::pow(a, b))                                      \
  X(cbrt, 1, ::cbrt(a))                                         \
  X(hypot, 2, ::hypot(a, b))                                    \
  X(exp, 1, ::exp(a))                                           \
  X(expm1, 1, ::expm1(a))                                       \
  X(log, 1, ::log(a))                                           \
  X(log1p, 1, ::log1p(a))                                       \
  X(log2, 1, ::log2(a))                                         \
  X(log10, 1, ::log10(a))                                       \
  X(sin, 1, ::sin(a))                                           \
  X(cos, 1, ::cos(a))                                           \
  X(tan, 1, ::tan(a))                                           \
  X(asin, 1, ::asin(a))                                         \
  X(acos, 1, ::acos(a))                                         \
  X(atan, 1, ::atan(a))                                         \
  X(atan2, 2, ::atan2(a, b))                                    \
  X(sinh, 1, ::sinh(a))                                         \
  X(cosh, 1, ::cosh(a))                                         \
  X(tanh, 1, ::tanh(a))                                         \
  X(asinh, 1, ::asinh(a))                                       \
  X(acosh, 1, ::acosh(a))                                       \
  X(atanh, 1, ::atanh(a))                                       \
  X(erf, 1, ::erf(a))                                           \
  X(erfc, 1, ::erfc(a))
// clang-format on

#define ONEPASS_OPERATIONS(X) ONEPASS_BASIC_OPERATIONS(X) ONEPASS_LIBRARY_OPERATIONS(X)

namespace onepass::detail {

/// Takes the divisor's sign, as NumPy's mod does.
ONEPASS_INLINE double floored_modulo(double a, double b) {
  const double rest = ::fmod(a, b);
  if (rest == 0) return ::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

/// A pseudo-random number in [0, 1) that depends only on its three arguments. Each goes through the
/// finaliser of SplitMix64 (Steele, Lea and Flood) in turn.
ONEPASS_INLINE double uniform_random(double a, double b, double c) {
  const auto mixed = [](Bits state, double number) {
    state += bits_of(canonical(number + 0.0)) + 0x9e3779b97f4a7c15ULL;
    state = (state ^ state >> 30U) * 0xbf58476d1ce4e5b9ULL;
    state = (state ^ state >> 27U) * 0x94d049bb133111ebULL;
    return state ^ state >> 31U;
  };
  return from_bits(bits_of(1.0) | mixed(mixed(mixed(0, a), b), c) >> 12U) - 1;
}

/// A quantile is found by radix selection, with digits of up to this many bits. Six digits then
/// cover a double, and the counts for five quantiles still fit in a thread block's shared memory.
constexpr int digit_bits = 11;
constexpr int digit_values = 1 << digit_bits;

/// Maps doubles to integers in the same order, so that neighbouring doubles differ by one.
ONEPASS_INLINE Bits ordinal_of(double value) {
  const Bits bits = bits_of(value);
  return bits ^ (static_cast<Bits>(static_cast<Word>(bits) >> 63U) | sign_bit);
}

/// How many steps of 2^place doubles a value lies above `lowest`. Returns digit_values for a value
/// that is below `lowest`, or too far above it for one digit.
ONEPASS_INLINE double digit_of(double value, double lowest, double place) {
  const Bits steps = (ordinal_of(value) - ordinal_of(lowest)) >> static_cast<int>(place);
  return static_cast<int>(steps < digit_values ? steps : digit_values);
}

/// The least value that has this digit.
ONEPASS_INLINE double past_digit_of(double digit, double lowest, double place) {
  const Bits ordinal = ordinal_of(lowest) + (static_cast<Bits>(digit) << static_cast<int>(place));
  return from_bits((ordinal & sign_bit) != 0 ? ordinal ^ sign_bit : ~ordinal);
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

#define ONEPASS_NAME(name, operands, value) name,
enum class Op : unsigned char { ONEPASS_OPERATIONS(ONEPASS_NAME) };
#undef ONEPASS_NAME

/// Applies an operation that is chosen at run time. On a GPU, it must be a basic one.
ONEPASS_INLINE double apply(Op op, double a, double b, double c) {
  switch (op) {
#define ONEPASS_CASE(name, operands, value) \
  case Op::name:                            \
    return operations::name(a, b, c);
    ONEPASS_BASIC_OPERATIONS(ONEPASS_CASE)
#ifndef __CUDACC_RTC__
    ONEPASS_LIBRARY_OPERATIONS(ONEPASS_CASE)
#endif
#undef ONEPASS_CASE
  }
  return not_a_number();
}

/// The entry for a plane's index. There are `keys` planes, with `margin` ghost planes at each end.
/// An index beyond those wraps around.
ONEPASS_INLINE Word entry_of(Word key, Word keys, Word margin) {
  return margin +
         (key >= -margin && key < keys + margin ? key : key - floor_divide(key, keys) * keys);
}

/// How a store turns a double into an element.
ONEPASS_INLINE void put(double& element, double x) { element = canonical(x); }
ONEPASS_INLINE void put(float& element, double x) { element = static_cast<float>(canonical(x)); }
/// Rounds towards zero and saturates. NaN becomes 0.
ONEPASS_INLINE void put(int& element, double x) {
  constexpr double most = 2147483647;
  element = static_cast<int>(is_nan(x) ? 0 : x > most ? most : x < -most - 1 ? -most - 1 : x);
}

}  // namespace onepass::detail
