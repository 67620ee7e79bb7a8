#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "onepass/view.hpp"

namespace onepass::detail {

/// The arrays of one sort. Each pair has the keys, then the values. No output is an input.
struct SortArrays {
  std::array<Type, 2> types;
  std::array<void*, 2> in;
  std::array<void*, 2> out;
  std::int64_t length;
  /// Whether the inputs may be used as scratch. If the results end up there, `out` is set to `in`.
  bool overwrites;
};

/// Queues CUB's radix sort. If `storage` is null, it only sets `bytes` to the size that it needs.
void device_sort(SortArrays& sort, void* storage, std::size_t& bytes, void* stream);

/// Sorts on the CPU, in the same order as device_sort().
void host_sort(const SortArrays& sort);

}  // namespace onepass::detail
