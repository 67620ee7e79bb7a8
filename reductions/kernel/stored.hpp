#pragma once
// How a lazy chain turns a double into an element of an array, the same on every back end.

#include "reductions/base/portable.hpp"

namespace onepass::detail {

ONEPASS_INLINE void put(double& element, double x) { element = is_nan(x) ? not_a_number() : x; }

ONEPASS_INLINE void put(float& element, double x) {
  element = static_cast<float>(is_nan(x) ? not_a_number() : x);
}

/// Rounds towards zero and saturates. NaN becomes 0.
ONEPASS_INLINE void put(int& element, double x) {
  constexpr double most = 2147483647;
  element = static_cast<int>(is_nan(x) ? 0 : x > most ? most : x < -most - 1 ? -most - 1 : x);
}

}  // namespace onepass::detail
