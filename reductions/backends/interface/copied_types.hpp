#pragma once
// What the CPU's and the GPU's box copies share: the pairs of types that they move.

#include "reductions/backends/interface/box_copier.hpp"
#include "reductions/graph/operations.hpp"

namespace onepass::detail {

/// Calls `copy` with a value of the type to read and one of the type to write. Values of one type
/// move as integers of that width, so that no bit changes.
template <class Copy>
ONEPASS_INLINE void with_copied_types(const BoxCopier::Job& job, const Copy& copy) {
  if (job.to.type == Type::float64) return copy(Bits{}, Bits{});
  if (job.from.type == job.to.type) return copy(unsigned{}, unsigned{});
  job.to.type == Type::float32 ? copy(double{}, float{}) : copy(double{}, int{});
}

template <class From, class To>
ONEPASS_INLINE void put_copied(char* to, From value) {
  if constexpr (sizeof(From) == sizeof(To)) {
    *reinterpret_cast<To*>(to) = value;
  } else {
    put(*reinterpret_cast<To*>(to), value);
  }
}

ONEPASS_INLINE char* address_in(const BoxCopier::Job::Side& side, std::ptrdiff_t displacement,
                                Word i, Word j, Word k) {
  return side.data +
         (displacement + i * side.strides[0] + j * side.strides[1] + k * side.strides[2]);
}

}  // namespace onepass::detail
