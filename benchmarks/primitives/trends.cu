// Trends of 2^27 values, from a few to one for most values, beside the sequential loop and the
// time to read the series.

#include <cmath>
#include <cub/device/device_reduce.cuh>
#include <numeric>

#include "benchmarks/primitives/contest.hpp"
#include "onepass/trends.hpp"

namespace onepass::bench {
namespace {

constexpr std::size_t size = std::size_t{1} << 27U;

/// The series, then its divisors.
std::vector<double> random_walk() {
  std::vector<double> x(2 * size);
  for (std::size_t i = 0; i < size; ++i) {
    x[i] = (i == 0 ? 0 : x[i - 1]) + 2 * fraction(i) - 1;
    x[size + i] = 1 + 1e-9 * static_cast<double>(i);
  }
  return x;
}

}  // namespace

void trends_contests() {
  const std::vector<double> x = random_walk();
  const DeviceArray<double> device = to_device(x);
  const DeviceArray<Trend> out = device_array<Trend>(size / 2);
  const DeviceArray<double> sum = device_array<double>(1);
  constexpr std::size_t storage_bytes = 1 << 20;
  const DeviceArray<char> storage = device_array<char>(storage_bytes);
  TrendFinder finder;

  for (const auto& [threshold, ratio] :
       {std::pair{1000.0, false}, {20.0, false}, {2.0, false}, {0.01, false}, {20.0, true}}) {
    const std::size_t divisors = ratio ? size : 0;
    const Sequence on_host{{x.data(), size}, {x.data() + size, divisors}};
    const Sequence on_gpu{{device.get(), size}, {device.get() + size, divisors}, Memory::device};
    std::size_t count = finder.find(on_gpu, threshold, {});
    std::vector<Trend> expected(count);
    const double bytes = 8.0 * (size + divisors);

    const auto gpu = [&, threshold = threshold] {
      count = finder.find(on_gpu, threshold, {out.get(), size / 2});
    };
    const auto loop = [&, threshold = threshold] {
      count = finder.find(on_host, threshold, expected);
    };
    const auto read = [&] {
      std::size_t room = storage_bytes;
      check_cuda(
          cub::DeviceReduce::Sum(storage.get(), room, device.get(), sum.get(), size + divisors));
    };
    const auto read_right = [&] {
      double total = 0;
      check_cuda(cudaMemcpy(&total, sum.get(), sizeof(total), cudaMemcpyDefault));
      return std::abs(total / std::reduce(x.begin(), x.begin() + size + divisors) - 1) < 1e-9;
    };
    // The loop goes first, and leaves the trends that the GPU must match.
    loop();
    const bool agreed = count == expected.size();
    contest((ratio ? "trends/of_a_ratio/" : "trends/") + std::to_string(expected.size()), 21,
            {{"onepass", gpu, [&] { return agreed && holds(out, expected); }, 0, bytes},
             {"read_limit", read, read_right, 0, bytes},
             {"sequential_loop", loop, [&] { return count == expected.size(); }, 0, bytes, 1}});
  }
}

}  // namespace onepass::bench
