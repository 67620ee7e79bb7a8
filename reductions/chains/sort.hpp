#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "onepass/view.hpp"

namespace onepass::detail {

/// Each pair has the keys, then the values. No output is an input.
struct SortArrays {
  std::array<Type, 2> types;
  std::array<void*, 2> in;
  std::array<void*, 2> out;
  std::int64_t length;
  /// The inputs are then scratch, and `out` is set to them if the results end up there.
  bool overwrites;
};

/// Queues CUB's radix sort. With null `storage` it only sets `bytes` to what that must have.
void device_sort(SortArrays& sort, void* storage, std::size_t& bytes, void* stream);

/// Sorts in the same order.
void host_sort(const SortArrays& sort);

}  // namespace onepass::detail
