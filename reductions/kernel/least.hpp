#pragma once
// Minima as integers that merge by maximum. A maximum is the minimum of the negated values.

#include "reductions/base/portable.hpp"

namespace onepass::detail {

/// Grows as the value falls, and is greatest for NaN. No value has key 0, which means "no cells".
ONEPASS_INLINE Bits key_of(double value) {
  if (is_nan(value)) return ~Bits{0};
  const Bits bits = bits_of(value);
  return (bits & sign_bit) != 0 ? bits : bits ^ ~sign_bit;
}

/// NaN for key 0.
ONEPASS_INLINE double value_of(Bits key) {
  return from_bits((key & sign_bit) != 0 ? key : key ^ ~sign_bit);
}

/// The least value and the lowest-numbered cell that holds it.
struct LeastCell {
  Bits key = 0;
  Word cell = 0;

  ONEPASS_INLINE void merge(const LeastCell& other) {
    if (other.key > key || (other.key == key && other.cell < cell)) *this = other;
  }
};

}  // namespace onepass::detail
