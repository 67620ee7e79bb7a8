#pragma once

#include <array>

#include "reductions/chains/request.hpp"

namespace onepass::detail {

/// Sorts keys and values in the order of CUB's radix sort. No output may be an input.
void host_sort(const std::array<ChainArray, 2>& in, const std::array<ChainArray, 2>& out);

/// Calls `use` with the array's first element, as a pointer of its type.
template <class Use>
void with_elements(const ChainArray& array, const Use& use) {
  if (array.type == Type::float64) use(static_cast<double*>(array.data));
  if (array.type == Type::float32) use(static_cast<float*>(array.data));
  if (array.type == Type::int32) use(static_cast<std::int32_t*>(array.data));
}

}  // namespace onepass::detail
