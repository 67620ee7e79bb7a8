#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>

#include "onepass/view.hpp"

namespace onepass::detail {

/// Each array of two has the keys, then the values.
struct DeviceSort {
  std::array<Type, 2> types;
  std::array<void*, 2> in;
  std::array<void*, 2> out;
  std::int64_t length;
  /// The inputs are then scratch, and `in` and `out` trade places if the results end up in them.
  bool overwrites;
};

/// Queues CUB's radix sort. With null `storage` it only sets `bytes` to what that must have.
void radix_sort(DeviceSort& sort, void* storage, std::size_t& bytes, cudaStream_t stream);

}  // namespace onepass::detail
