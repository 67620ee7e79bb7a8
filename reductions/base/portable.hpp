#pragma once
// Macros and small functions that let one header compile under the host compiler, nvcc and NVRTC,
// which has no standard library.

#ifdef __CUDACC_RTC__
#define ONEPASS_INLINE __device__ __forceinline__
#else
#include <bit>
#include <cmath>
#ifdef __CUDACC__
#define ONEPASS_INLINE __host__ __device__ __forceinline__
#else
#define ONEPASS_INLINE [[gnu::always_inline]] inline
#endif
#endif

namespace onepass::detail {

using Word = long long;
using Bits = unsigned long long;

constexpr Bits sign_bit = 1ULL << 63U;
constexpr int exponent_bias = 1023;
/// Where the exponent starts in the upper half of a double.
constexpr unsigned exponent_shift = 52 - 32;
/// Adding this rounds a small number to an integer, and leaves that in the low bits.
constexpr double shifter = 0x1.8p52;

#ifdef __CUDACC_RTC__
ONEPASS_INLINE Bits bits_of(double x) { return __double_as_longlong(x); }
ONEPASS_INLINE double from_bits(Bits bits) { return __longlong_as_double(bits); }
#else
ONEPASS_INLINE Bits bits_of(double x) { return std::bit_cast<Bits>(x); }
ONEPASS_INLINE double from_bits(Bits bits) { return std::bit_cast<double>(bits); }
#endif

ONEPASS_INLINE double infinity() { return from_bits(0x7ff0000000000000ULL); }
/// The one NaN that results are stored with.
ONEPASS_INLINE double not_a_number() { return from_bits(0x7ff8000000000000ULL); }
ONEPASS_INLINE bool is_nan(double x) { return x != x; }
ONEPASS_INLINE double canonical(double x) { return is_nan(x) ? not_a_number() : x; }

/// A condition holds unless it is 0 or NaN.
ONEPASS_INLINE bool holds(double condition) {
#ifdef __CUDACC_RTC__
  return (condition < 0) | (condition > 0);  // Spelled so, a comparison's result stays a predicate.
#else
  return ::fabs(condition) > 0;
#endif
}

/// The minimum, which is NaN if either operand is, and takes -0 to be below +0. The result is
/// negative exactly when an operand is, so copying b's sign bit orders the zeros without a second
/// comparison.
ONEPASS_INLINE double lesser(double a, double b) {
  return from_bits(bits_of(b < a || is_nan(b) ? b : a) | (bits_of(b) & sign_bit));
}

/// Rounds down, also for a negative dividend. The divisor must be positive.
ONEPASS_INLINE Word floor_divide(Word a, Word b) { return a / b - (a % b < 0 ? 1 : 0); }

}  // namespace onepass::detail
