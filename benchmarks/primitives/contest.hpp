#pragma once
// Contests of the building blocks. Contenders take turns, so a drifting clock favours none.

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "reductions/base/cuda.hpp"

namespace onepass::bench {

using detail::check_cuda;
using detail::device_array;
using detail::DeviceArray;

struct Entrant {
  std::string name;
  /// Does the job once. The time runs until the GPU is idle.
  std::function<void()> run;
  /// Whether the values of the run just made are right.
  std::function<bool()> right;
  /// How many times as long as the first entrant this one should take, or 0 for no target.
  double target = 0;
  double bytes = 0;
  int most_calls = 1000;
};

/// Checks each entrant, then prints its median time and that over the first entrant's.
/// Throws if values are wrong.
void contest(const std::string& title, int calls, const std::vector<Entrant>& entrants);

/// Uniform in [0, 2^64).
__host__ __device__ inline unsigned long long scramble(unsigned long long x) {
  x = (x + 1) * 0x9e3779b97f4a7c15ULL;
  x = (x ^ x >> 30U) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27U) * 0x94d049bb133111ebULL;
  return x ^ x >> 31U;
}

__host__ __device__ inline double fraction(unsigned long long seed) {
  return static_cast<double>(scramble(seed) >> 11U) * 0x1p-53;
}

template <class T>
DeviceArray<T> to_device(const std::vector<T>& values) {
  DeviceArray<T> array = device_array<T>(values.size());
  check_cuda(cudaMemcpy(array.get(), values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return array;
}

/// Whether the device array starts with these values. It is then overwritten, so that the next
/// entrant cannot pass with them.
template <class T>
bool holds(const DeviceArray<T>& array, const std::vector<T>& expected) {
  std::vector<T> part(std::min<std::size_t>(expected.size(), 1 << 20));
  bool equal = true;
  for (std::size_t at = 0; at < expected.size(); at += part.size()) {
    part.resize(std::min(part.size(), expected.size() - at));
    check_cuda(
        cudaMemcpy(part.data(), array.get() + at, part.size() * sizeof(T), cudaMemcpyDefault));
    equal = equal && std::equal(part.begin(), part.end(), expected.begin() + at);
  }
  check_cuda(cudaMemset(array.get(), 0xff, expected.size() * sizeof(T)));
  return equal;
}

void all_reduce_contests();
void reduce_by_key_contests();
void trends_contests();
void chain_contests();

}  // namespace onepass::bench
