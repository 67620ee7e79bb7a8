#include <cub/device/device_radix_sort.cuh>

#include "reductions/base/cuda.hpp"
#include "reductions/chains/sort.hpp"

namespace onepass::detail {
namespace {

template <class Key, class Value>
void sort_pairs(SortArrays& sort, void* storage, std::size_t& bytes, cudaStream_t stream) {
  constexpr int bits = 8 * sizeof(Key);
  cub::DoubleBuffer keys(static_cast<Key*>(sort.in[0]), static_cast<Key*>(sort.out[0]));
  cub::DoubleBuffer values(static_cast<Value*>(sort.in[1]), static_cast<Value*>(sort.out[1]));
  if (!sort.overwrites) {
    check_cuda(cub::DeviceRadixSort::SortPairs(storage, bytes, keys.Current(), keys.Alternate(),
                                               values.Current(), values.Alternate(), sort.length, 0,
                                               bits, stream));
    return;
  }
  check_cuda(
      cub::DeviceRadixSort::SortPairs(storage, bytes, keys, values, sort.length, 0, bits, stream));
  if (storage != nullptr && keys.selector == 0) sort.out = sort.in;
}

/// Values are only moved, so their size is all that matters.
template <class Key>
void sort_by(SortArrays& sort, void* storage, std::size_t& bytes, cudaStream_t stream) {
  const bool wide = sort.types[1] == Type::float64;
  (wide ? sort_pairs<Key, double> : sort_pairs<Key, int>)(sort, storage, bytes, stream);
}

}  // namespace

void device_sort(SortArrays& sort, void* storage, std::size_t& bytes, void* handle) {
  auto* stream = static_cast<cudaStream_t>(handle);
  if (sort.types[0] == Type::float64) sort_by<double>(sort, storage, bytes, stream);
  if (sort.types[0] == Type::float32) sort_by<float>(sort, storage, bytes, stream);
  if (sort.types[0] == Type::int32) sort_by<int>(sort, storage, bytes, stream);
}

}  // namespace onepass::detail
