#pragma once
// Data and the read limit for the GPU contests.

#include <cub/device/device_reduce.cuh>
#include <vector>

#include "benchmarks/harness.hpp"
#include "reductions/base/cuda.hpp"

namespace onepass::bench {

using detail::check_cuda;

inline void wait() { check_cuda(cudaStreamSynchronize(nullptr)); }

template <class T>
std::vector<T> download(const T* device, std::size_t count) {
  std::vector<T> values(count);
  check_cuda(cudaMemcpy(values.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

/// Uniform in [0, 1).
__host__ __device__ inline double uniform(unsigned long long x) {
  x = (x + 1) * 0x9e3779b97f4a7c15ULL;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
  return static_cast<double>((x ^ x >> 31) >> 11) * 0x1p-53;
}

template <class Value>
__global__ void fill_kernel(double* out, int count, int n, int ghosts, Value value) {
  const long long side = n + 2 * ghosts;
  for (long long at = blockIdx.x * 256LL + threadIdx.x; at < count * side * side * side;
       at += gridDim.x * 256LL) {
    out[at] = value(at / (side * side * side), at % side - ghosts, at / side % side - ghosts,
                    at / side / side % side - ghosts);
  }
}

/// Cubic arrays, one after another in one allocation, filled with value(array, i, j, k).
struct Cubes {
  template <class Value>
  Cubes(int arrays, int cells, int halo, Value value)
      : count(arrays),
        n(cells),
        ghosts(halo),
        memory(detail::device_array<double>(count * size())) {
    fill_kernel<<<4096, 256>>>(memory.get(), count, n, ghosts, value);
    wait();
  }

  std::int64_t size() const {
    return std::int64_t{n + 2 * ghosts} * (n + 2 * ghosts) * (n + 2 * ghosts);
  }
  std::int64_t cells() const { return std::int64_t{n} * n * n; }
  double bytes() const { return 8.0 * count * cells(); }
  const double* array(int i) const { return memory.get() + i * size(); }
  Grid grid() const { return {.cells = {n, n, n}}; }
  View view(int i) const {
    return dense_view(Memory::device, array(i), {{}, {n, n, n}}, {ghosts, ghosts, ghosts});
  }

  int count, n, ghosts;
  detail::DeviceArray<double> memory;
};

/// Room for results, and for the temporary storage of any CUB reduction.
struct Scratch {
  static constexpr std::size_t bytes = 1 << 20;
  std::shared_ptr<char> storage = detail::device_array<char>(bytes);
  std::shared_ptr<double> results = detail::device_array<double>(64);

  void sum(const double* in, std::int64_t count, int result, cudaStream_t stream = nullptr) const {
    std::size_t size = bytes;
    check_cuda(
        cub::DeviceReduce::Sum(storage.get(), size, in, results.get() + result, count, stream));
  }
};

/// One CUB sum over as many bytes as the cubes have in their cells.
inline Contender read_limit(const Cubes& cubes) {
  return {[&cubes, scratch = Scratch()] {
            scratch.sum(cubes.array(0), cubes.count * cubes.cells(), 0);
            wait();
          },
          [] {}, cubes.bytes()};
}

/// Random values in [0, 1) times ten to a random power, the same with any halo.
struct Random {
  double decades = 0;
  __host__ __device__ double operator()(long long array, long long i, long long j,
                                        long long k) const {
    const unsigned long long seed = ((array * 1024 + k) * 1024 + j) * 1024 + i;
    return decades == 0 ? uniform(seed) : pow(10.0, decades * (uniform(~seed) - 0.5));
  }
};

/// Defines fields a0, a1 and so on.
inline std::function<void(Service&)> fields_of(const Cubes& cubes) {
  return [&cubes](Service& service) {
    for (int i = 0; i < cubes.count; ++i) service.add_field("a" + std::to_string(i), cubes.view(i));
  };
}

/// The sum of each array, by CUB. The cubes must have no halo.
inline std::vector<double> sums_of(const Cubes& cubes) {
  const Scratch scratch;
  for (int i = 0; i < cubes.count; ++i) scratch.sum(cubes.array(i), cubes.cells(), i);
  return download(scratch.results.get(), cubes.count);
}

inline std::vector<std::string> sum_of_each(int count) {
  std::vector<std::string> expressions;
  for (int i = 0; i < count; ++i) expressions.push_back("sum(a" + std::to_string(i) + ")");
  return expressions;
}

}  // namespace onepass::bench
