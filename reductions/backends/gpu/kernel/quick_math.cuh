#pragma once
// Division and square roots without branches.
//
// The compiler's versions each branch to a routine for extreme operands and for zero. That cuts a
// cell's arithmetic into short dependent chains, makes a field of zeros slow, and repeats the
// reciprocal of a shared divisor. These versions take the same Newton steps, so they also round
// correctly, but for an extreme operand they only clear a flag. with_math() tests that flag once
// for several operations, and redoes them if it must.

#include "reductions/base/portable.hpp"

namespace onepass::detail {

struct ExactMath {
  __device__ double divide(double a, double b) const { return a / b; }
  __device__ double sqrt(double a) const { return ::sqrt(a); }
};

struct QuickMath {
  bool right = true;

  ONEPASS_INLINE double divide(double a, double b) {
    double seed;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(seed) : "d"(b));
    double inverse = __hiloint2double(__double2hiint(seed), 1);
    const double error = ::fma(-b, inverse, 1.0);
    inverse = ::fma(inverse, ::fma(error, error, error), inverse);
    inverse = ::fma(inverse, ::fma(-b, inverse, 1.0), inverse);
    const double first = a * inverse;
    const double quotient = ::copysign(::fma(inverse, ::fma(-b, first, a), first), first);
    // After an overflow the quotient is NaN, which is not above anything.
    right &= moderate(size_of(b)) &
             (((size_of(a) > lowest()) & (size_of(quotient) > lowest())) | (a == 0));
    return quotient;
  }

  ONEPASS_INLINE double sqrt(double a) {
    // With any finite seed, a zero comes through the steps unchanged.
    double seed;
    asm("rsqrt.approx.ftz.f64 %0, %1;"
        : "=d"(seed)
        : "d"(__hiloint2double(__float_as_int(fmaxf(upper(a), lowest())), 0)));
    // The seed's lower half is arbitrary. The compiler's routine leaves there what its range check
    // computed, a's upper half less 53 binades, and the same steps must start from the same seed.
    constexpr int binade = 1 << exponent_shift;
    double inverse = __hiloint2double(__double2hiint(seed), __double2hiint(a) - 53 * binade);
    const double error = ::fma(a, -(inverse * inverse), 1.0);
    inverse = ::fma(::fma(error, 0.375, 0.5), inverse * error, inverse);
    const double first = a * inverse;
    const double half = __hiloint2double(__double2hiint(inverse) - binade, __double2loint(inverse));
    right &= moderate(upper(a)) | (a == 0);
    return ::fma(::fma(first, -first, a), half, first);
  }

 private:
  /// The upper half of a double, read as a float, keeps its order.
  ONEPASS_INLINE static float upper(double x) { return __int_as_float(__double2hiint(x)); }
  ONEPASS_INLINE static float size_of(double x) { return fabsf(upper(x)); }
  /// Above this magnitude, a remainder is exact.
  ONEPASS_INLINE static float lowest() { return upper(0x1p-960); }
  ONEPASS_INLINE static bool moderate(float x) { return (x > lowest()) & (x < upper(0x1p1000)); }
};

/// Runs `compute(math)` quickly, and again exactly if an operand was extreme.
template <class Compute>
ONEPASS_INLINE void with_math(const Compute& compute) {
  QuickMath quick;
  compute(quick);
  if (__builtin_expect(!quick.right, 0)) {
    ExactMath exact;
    compute(exact);
  }
}

}  // namespace onepass::detail
