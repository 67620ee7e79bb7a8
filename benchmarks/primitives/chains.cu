// Lazy chains beside Thrust. Thrust gets a caching allocator and waits only where it must.

#include <thrust/execution_policy.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>

#include <algorithm>
#include <cmath>
#include <cuda/functional>
#include <map>

#include "benchmarks/primitives/contest.hpp"
#include "onepass/chain.hpp"

namespace onepass::bench {
namespace {

class Cache {
 public:
  using value_type = char;

  char* allocate(std::ptrdiff_t bytes) {
    const auto spare = free_.find(bytes);
    if (spare == free_.end()) return all_.emplace_back(device_array<char>(bytes)).get();
    return free_.extract(spare).mapped();
  }
  void deallocate(char* memory, std::size_t bytes) { free_.emplace(bytes, memory); }

 private:
  std::vector<DeviceArray<char>> all_;
  std::multimap<std::size_t, char*> free_;
};

/// Multiples of 2^-8 below 4, so that every way of adding their squares gives the same sum.
std::vector<double> coarse_values(int size, int seed) {
  std::vector<double> values(size);
  for (int i = 0; i < size; ++i) values[i] = std::floor(1024 * fraction(4ULL * i + seed)) / 256;
  return values;
}

struct Range {
  double low, high;
};
struct Point {
  __host__ __device__ Range operator()(double x) const { return {x, x}; }
};
struct Widen {
  __host__ __device__ Range operator()(Range a, Range b) const {
    return {fmin(a.low, b.low), fmax(a.high, b.high)};
  }
};
struct Rescale {
  Range range;
  __host__ __device__ double operator()(double x) const {
    return (x - range.low) / (range.high - range.low);
  }
};

void normalise() {
  constexpr int size = 1 << 27;
  std::vector<double> expected(size);
  for (int i = 0; i < size; ++i) expected[i] = 5 * fraction(i) - 2;
  const DeviceArray<double> input = to_device(expected);
  const auto [low, high] = std::minmax_element(expected.begin(), expected.end());
  std::transform(expected.begin(), expected.end(), expected.begin(), Rescale{{*low, *high}});
  const DeviceArray<double> output = device_array<double>(size);
  const double* in = input.get();
  const auto right = [&] { return holds(output, expected); };
  Cache cache;
  const auto policy = thrust::cuda::par_nosync(cache);

  const auto wanted = [&] {
    const lazy::Expr x = lazy::array(Memory::device, in, size);
    return store(lazy::array(Memory::device, output.get(), size), (x - min(x)) / (max(x) - min(x)));
  };
  lazy::Chain chain(wanted());
  const auto plain = [&] {
    const Range range{thrust::reduce(policy, in, in + size, HUGE_VAL, cuda::minimum<>{}),
                      thrust::reduce(policy, in, in + size, -HUGE_VAL, cuda::maximum<>{})};
    thrust::transform(policy, in, in + size, output.get(), Rescale{range});
  };
  const auto fused = [&] {
    const Range range = thrust::transform_reduce(policy, in, in + size, Point{},
                                                 Range{HUGE_VAL, -HUGE_VAL}, Widen{});
    thrust::transform(policy, in, in + size, output.get(), Rescale{range});
  };
  contest("chains/normalise", 31,
          {{"onepass", [&] { chain.run(); }, right, 0, 24.0 * size},
           {"onepass_planned_each_time", [&] { evaluate(wanted()); }, right},
           {"thrust_plain", plain, right, 1.25},
           {"thrust_fused", fused, right}});
}

using Pair = cuda::std::tuple<double, double>;

struct Energy {
  __host__ __device__ double operator()(double u, double v) const { return u * u + v * v; }
  __host__ __device__ double operator()(Pair p) const { return (*this)(get<0>(p), get<1>(p)); }
};
struct Distance {
  double mean;
  __host__ __device__ double operator()(double energy) const { return fabs(energy - mean); }
};
struct KeyAndValue {
  double mean;
  __host__ __device__ Pair operator()(double u, double v) const {
    return {Distance{mean}(Energy{}(u, v)), Energy{}(u, v)};
  }
};
struct Speed {
  __host__ __device__ double operator()(double energy) const { return sqrt(energy); }
};

/// Speeds, in the order of their energy's distance from the mean.
void sort_between_transforms(int exponent) {
  const int size = 1 << exponent;
  const std::vector<double> host_u = coarse_values(size, 0);
  const std::vector<double> host_v = coarse_values(size, 1);
  std::vector<double> expected(size);
  std::transform(host_u.begin(), host_u.end(), host_v.begin(), expected.begin(), Energy{});
  const Distance distance{thrust::reduce(expected.begin(), expected.end()) / size};
  std::stable_sort(expected.begin(), expected.end(),
                   [&](double a, double b) { return distance(a) < distance(b); });
  std::transform(expected.begin(), expected.end(), expected.begin(), Speed{});

  const std::array arrays{to_device(host_u), to_device(host_v), device_array<double>(size),
                          device_array<double>(size), device_array<double>(size)};
  const double* u = arrays[0].get();
  const double* v = arrays[1].get();
  double* keys = arrays[2].get();
  double* values = arrays[3].get();
  double* out = arrays[4].get();
  const auto right = [&] { return holds(arrays[4], expected); };
  Cache cache;
  const auto policy = thrust::cuda::par_nosync(cache);

  const lazy::Expr energy =
      pow(lazy::array(Memory::device, u, size), 2) + pow(lazy::array(Memory::device, v, size), 2);
  const lazy::Sorted sorted = sort_by_key(abs(energy - mean(energy)), energy);
  lazy::Chain chain(store(lazy::array(Memory::device, out, size), sqrt(sorted.values)));
  const auto sort_and_finish = [&] {
    thrust::stable_sort_by_key(policy, keys, keys + size, values);
    thrust::transform(policy, values, values + size, out, Speed{});
  };
  const auto plain = [&] {
    thrust::transform(policy, u, u + size, v, values, Energy{});
    const double mean = thrust::reduce(policy, values, values + size) / size;
    thrust::transform(policy, values, values + size, keys, Distance{mean});
    sort_and_finish();
  };
  const auto fused = [&] {
    const auto energies =
        thrust::make_transform_iterator(thrust::make_zip_iterator(u, v), Energy{});
    const double mean = thrust::reduce(policy, energies, energies + size) / size;
    thrust::transform(policy, u, u + size, v, thrust::make_zip_iterator(keys, values),
                      KeyAndValue{mean});
    sort_and_finish();
  };
  contest("chains/sort/2^" + std::to_string(exponent), 41,
          {{"onepass", [&] { chain.run(); }, right},
           {"thrust_plain", plain, right, 1},
           {"thrust_fused", fused, right, 1}});
}

}  // namespace

void chain_contests() {
  normalise();
  sort_between_transforms(20);
  sort_between_transforms(24);
}

}  // namespace onepass::bench
