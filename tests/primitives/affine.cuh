#pragma once

namespace onepass::test {

/// The map x -> scale x + shift. Composing such maps is associative and does not commute, so a
/// result shows any item that was lost, repeated or out of order.
struct Affine {
  unsigned scale;
  unsigned shift;

  bool operator==(const Affine&) const = default;
};

struct Compose {
  __host__ __device__ Affine operator()(const Affine& a, const Affine& b) const {
    return {a.scale * b.scale, a.shift * b.scale + b.shift};
  }
};

inline Affine affine_from(unsigned long long bits) {
  return {static_cast<unsigned>(bits) | 1U, static_cast<unsigned>(bits >> 32U)};
}

}  // namespace onepass::test
