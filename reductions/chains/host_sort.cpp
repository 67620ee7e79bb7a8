#include <algorithm>
#include <vector>

#include "reductions/chains/sort.hpp"
#include "reductions/graph/operations.hpp"

namespace onepass::detail {
namespace {

/// Calls `use` with `data` as a pointer of its type.
void with_elements(void* data, Type type, const auto& use) {
  if (type == Type::float64) use(static_cast<double*>(data));
  if (type == Type::float32) use(static_cast<float*>(data));
  if (type == Type::int32) use(static_cast<std::int32_t*>(data));
}

/// An integer that orders keys as CUB's radix sort does: -0 equals +0, and a NaN goes to the end
/// that its sign points to.
Bits radix_order(double key) { return ordinal_of(key == 0 ? 0.0 : key); }

}  // namespace

void host_sort(const SortArrays& sort) {
  std::vector<std::pair<Bits, std::int64_t>> order(sort.length);
  with_elements(sort.in[0], sort.types[0], [&](const auto* keys) {
    for (std::int64_t i = 0; i < sort.length; ++i) order[i] = {radix_order(keys[i]), i};
  });
  std::ranges::sort(order);
  for (const int side : {0, 1}) {
    with_elements(sort.in[side], sort.types[side], [&]<class T>(const T* from) {
      auto* to = static_cast<T*>(sort.out[side]);
      for (const auto& [key, index] : order) *to++ = from[index];
    });
  }
}

#ifndef ONEPASS_HAS_CUDA
// Never called: a chain over device arrays has already thrown for lack of a GPU.
void device_sort(SortArrays& /*sort*/, void* /*storage*/, std::size_t& /*bytes*/,
                 void* /*stream*/) {}
#endif

}  // namespace onepass::detail
