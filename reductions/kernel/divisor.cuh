#pragma once

#include "reductions/kernel/portable.hpp"

namespace onepass::detail {

__device__ __noinline__ double divide_rarely(double a, double b) { return a / b; }

/// Several correctly rounded quotients for the price of one reciprocal. Given the rounded
/// reciprocal, one correction by the exact remainder gives the IEEE result, as long as nothing
/// leaves the normal range (Brisebarre, Muller and Raina). Zero stays on the quick path too.
class Divisor {
 public:
  __device__ __forceinline__ explicit Divisor(double value)
      : value_(value), reciprocal_(__drcp_rn(value)) {}

  __device__ __forceinline__ double into(double dividend) const {
    const double first = dividend * reciprocal_;
    const double quotient = ::fma(::fma(-value_, first, dividend), reciprocal_, first);
    if (moderate(value_) & (moderate(dividend) | (dividend == 0))) {
      return ::copysign(quotient, first);
    }
    return divide_rarely(dividend, value_);
  }

 private:
  /// Between 2^-400 and 2^400. The upper half of a double, read as a float, keeps its order.
  __device__ __forceinline__ static bool moderate(double x) {
    const float upper = fabsf(__int_as_float(__double2hiint(x)));
    return (upper > __int_as_float((1023 - 400) << 20)) &
           (upper < __int_as_float((1023 + 400) << 20));
  }

  double value_;
  double reciprocal_;
};

}  // namespace onepass::detail
