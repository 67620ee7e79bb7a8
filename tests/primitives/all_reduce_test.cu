// Every thread's result against a serial loop, over rounds that follow each other with no barrier.

#include <cmath>
#include <limits>
#include <type_traits>

#include "onepass/all_reduce.cuh"
#include "tests/primitives/affine.cuh"
#include "tests/primitives/support.hpp"

namespace onepass::test {
namespace {

using GpuAllReduce = OnGpu;
constexpr int rounds = 48;

template <class T>
constexpr bool is_indexed = false;
template <class T, class Index>
constexpr bool is_indexed<Indexed<T, Index>> = true;

/// The round decides the kind: any bits, many ties, mostly zeros, mostly ones, or special reals.
template <class T>
T draw(Random& random, int round) {
  const int kind = round / 2 % 6;
  if constexpr (std::is_same_v<T, Affine>) {
    return affine_from(random());
  } else if constexpr (is_indexed<T>) {
    return {draw<decltype(T::value)>(random, round), draw<decltype(T::index)>(random, 0)};
  } else if (kind == 1) {
    return static_cast<T>(between(random, -2, 2));
  } else if (kind == 2) {
    return static_cast<T>(random() % 300 == 0 ? 1 << between(random, 0, 12) : 0);
  } else if (kind == 3) {
    return static_cast<T>(random() % 300 == 0 ? 0 : -1);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(kind == 4 ? random() >> 31U : random());
  } else if (kind == 4) {
    return random() % 2 == 0 ? T{0} : -T{0};
  } else if (kind == 5 && random() % 100 == 0) {
    return random() % 3 == 0 ? -NAN : random() % 2 == 0 ? INFINITY : -INFINITY;
  } else {
    return static_cast<T>(between(random, -8000, 8000)) / 8;  // Sums of these are exact.
  }
}

template <class T>
bool same(const T& a, const T& b) {
  if constexpr (is_indexed<T>) {
    return same(a.value, b.value) && a.index == b.index;
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  } else {
    return a == b;
  }
}

template <class T>
bool wins(T a, T b, bool greatest) {
  const auto sign = [](T x) { return std::signbit(static_cast<double>(x)) ? -1 : 1; };
  if (a != a || b != b) return b == b;
  if (a == b) return greatest ? sign(a) > sign(b) : sign(a) < sign(b);
  return greatest ? a > b : a < b;
}

/// The definition, which shares no code with the operators of the library.
template <class Op, class T>
T serial(const T* values, int count) {
  using std::is_same_v;
  constexpr bool greatest = is_same_v<Op, ops::Max> || is_same_v<Op, ops::ArgMax>;
  T total = values[0];
  for (int i = 0; i < count; ++i) {
    const T x = values[i];
    if constexpr (is_indexed<T>) {
      const bool tie = same(x.value, total.value);
      if (tie ? x.index < total.index : wins(x.value, total.value, greatest)) total = x;
    } else if constexpr (is_same_v<Op, ops::Min> || is_same_v<Op, ops::Max>) {
      if (wins(x, total, greatest)) total = x;
    } else if constexpr (is_same_v<Op, ops::Any>) {
      total = total != 0 || x != 0;
    } else if constexpr (is_same_v<Op, ops::All>) {
      total = total != 0 && x != 0;
    } else if constexpr (is_same_v<Op, ops::And>) {
      total &= x;
    } else if constexpr (is_same_v<Op, ops::Or>) {
      total |= x;
    } else if constexpr (is_same_v<Op, ops::Sum> && std::is_integral_v<T>) {
      if (i > 0) total = static_cast<T>(static_cast<unsigned long long>(total) + x);
    } else if constexpr (is_same_v<Op, ops::Sum>) {
      if (i > 0) total += x;
    } else {
      if (i > 0) total = Op{}(total, x);
    }
  }
  return total;
}

template <int Threads, class T, class Op>
__global__ void __launch_bounds__(Threads) over_block(T* values, const int* valid) {
  __shared__ typename BlockAllReduce<Threads, T>::Scratch scratch;
  BlockAllReduce<Threads, T> block(scratch);
  const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    T& value = values[round * Threads + thread];
    value = block.reduce(value, Op{}, valid[round]);
  }
}

template <class T, class Op>
__global__ void over_warp(T* values, const int* valid) {
  T& value = values[blockIdx.x * blockDim.x + threadIdx.x];
  const int count = valid[blockIdx.x];
  value = count == static_cast<int>(blockDim.x) ? warp_all_reduce(value, Op{})
                                                : warp_all_reduce(value, Op{}, count);
}

/// Odd rounds are partial.
template <class T, class Op>
void check(void (*kernel)(T*, const int*), int blocks, dim3 shape) {
  const int threads = static_cast<int>(shape.x * shape.y * shape.z);
  Random random(threads);
  std::vector<T> values(rounds * threads);
  std::vector<int> valid(rounds);
  for (int round = 0; round < rounds; ++round) {
    valid[round] = round % 2 == 0 ? threads : round == 1 ? 1 : between(random, 1, threads);
    for (int i = 0; i < threads; ++i) values[round * threads + i] = draw<T>(random, round);
  }
  Placed<T> device(values);
  Placed<int> counts(valid);
  kernel<<<blocks, shape>>>(device.data(), counts.data());
  const std::vector<T>& results = device.read();
  int wrong = 0;
  for (int round = 0; round < rounds; ++round) {
    const T expected = serial<Op>(&values[round * threads], valid[round]);
    for (int i = 0; i < threads; ++i) wrong += !same(results[round * threads + i], expected);
  }
  EXPECT_EQ(wrong, 0) << threads << " threads, " << __PRETTY_FUNCTION__;
}

/// 300 threads are ten warps, of which the last is short.
template <class T, class... Op>
void check_operators() {
  (check<T, Op>(over_warp<T, Op>, rounds, 32), ...);
  (check<T, Op>(over_warp<T, Op>, rounds, 21), ...);
  (check<T, Op>(over_block<300, T, Op>, 1, 300), ...);
}

template <class... T>
void check_integers() {
  (check_operators<T, ops::Min, ops::Max, ops::Sum, ops::And, ops::Or>(), ...);
}

TEST_F(GpuAllReduce, Integers) { check_integers<int, unsigned, long long, unsigned long>(); }

TEST_F(GpuAllReduce, RealsWithZerosInfinitiesAndNans) {
  check_operators<float, ops::Min, ops::Max, ops::Sum>();
  check_operators<double, ops::Min, ops::Max, ops::Sum>();
}

TEST_F(GpuAllReduce, Votes) { check_operators<int, ops::Any, ops::All>(); }

TEST_F(GpuAllReduce, TheLowestIndexWinsATie) {
  check_operators<Indexed<float>, ops::ArgMin, ops::ArgMax>();
  check_operators<Indexed<double, long long>, ops::ArgMin, ops::ArgMax>();
  check_operators<Indexed<unsigned>, ops::ArgMin>();
  check_operators<Indexed<long, unsigned>, ops::ArgMax>();
}

TEST_F(GpuAllReduce, OtherTypesAndOperatorsGoByShuffles) {
  check_operators<Affine, Compose>();
  check_operators<short, ops::Max>();
}

template <int... Threads>
void check_sizes() {
  (check<Affine, Compose>(over_block<Threads, Affine, Compose>, 1, Threads), ...);
  (check<int, ops::Sum>(over_block<Threads, int, ops::Sum>, 1, Threads), ...);
}

TEST_F(GpuAllReduce, AnyBlockSizeAndShape) {
  check_sizes<1, 20, 32, 33, 96, 256, 993, 1024>();
  check<Affine, Compose>(over_block<300, Affine, Compose>, 1, {10, 6, 5});
}

struct Mixed {
  double sum;
  Indexed<float> peak;
  Affine map;
  unsigned least;
  bool any;
};

/// A new object in each round, and a reduction of another type between two of the mixture.
template <int Threads>
__global__ void __launch_bounds__(Threads) mixed(Mixed* items, int valid) {
  using Reduce = BlockAllReduce<Threads, double, Indexed<float>, Affine, bool>;
  __shared__ typename Reduce::Scratch scratch;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    Reduce block(scratch);
    Mixed item = items[round * Threads + threadIdx.x];
    block.reduce_each(in_place(item.sum, ops::Sum{}), in_place(item.any, ops::Any{}));
    item.least = block.reduce(item.least, ops::Min{});
    block.reduce_each(valid, in_place(item.peak, ops::ArgMax{}), in_place(item.map, Compose{}));
    items[round * Threads + threadIdx.x] = item;
  }
}

template <int Threads>
void check_mixed(int valid) {
  Random random(Threads);
  std::vector<Mixed> items;
  for (int i = 0; i < rounds * Threads; ++i) {
    items.push_back({draw<double>(random, 0), draw<Indexed<float>>(random, i / Threads),
                     draw<Affine>(random, 0), draw<unsigned>(random, 0), random() % Threads == 0});
  }
  Placed<Mixed> device(items);
  mixed<Threads><<<1, Threads>>>(device.data(), valid);
  const std::vector<Mixed>& results = device.read();
  for (int round = 0; round < rounds; ++round) {
    const auto right = [&](auto member, auto op, int count) {
      std::remove_cvref_t<decltype(items[0].*member)> values[Threads];
      for (int i = 0; i < Threads; ++i) values[i] = items[round * Threads + i].*member;
      const auto expected = serial<decltype(op)>(values, count);
      int matches = 0;
      for (int i = 0; i < Threads; ++i)
        matches += same(results[round * Threads + i].*member, expected);
      return matches == Threads;
    };
    ASSERT_TRUE(right(&Mixed::sum, ops::Sum{}, Threads));
    ASSERT_TRUE(right(&Mixed::any, ops::Any{}, Threads));
    ASSERT_TRUE(right(&Mixed::least, ops::Min{}, Threads));
    ASSERT_TRUE(right(&Mixed::peak, ops::ArgMax{}, valid));
    ASSERT_TRUE(right(&Mixed::map, Compose{}, valid));
  }
}

TEST_F(GpuAllReduce, MixedValuesAtOnce) {
  check_mixed<128>(65);
  check_mixed<1024>(1000);
}

template <class T, class Op>
T over_no_threads(T value) {
  Placed<T> values(std::vector<T>(rounds * 300, value));
  Placed<int> valid(std::vector<int>(rounds, 0));
  over_block<300, T, Op><<<1, 300>>>(values.data(), valid.data());
  return values.read().back();
}

TEST_F(GpuAllReduce, NoThreadsGiveTheIdentity) {
  EXPECT_EQ((over_no_threads<int, ops::Min>(5)), std::numeric_limits<int>::max());
  EXPECT_EQ((over_no_threads<double, ops::Max>(5)), -INFINITY);
  EXPECT_EQ((over_no_threads<float, ops::Min>(5)), INFINITY);
  EXPECT_EQ((over_no_threads<float, ops::Sum>(5)), 0);
  EXPECT_EQ((over_no_threads<int, ops::And>(5)), -1);
  EXPECT_EQ((over_no_threads<int, ops::Any>(5)), 0);
  EXPECT_EQ((over_no_threads<int, ops::All>(0)), 1);
}

TEST_F(GpuAllReduce, RoundedSumsAgreeAmongThreads) {
  Random random(1);
  std::vector<float> values(rounds * 300);
  for (float& value : values) value = static_cast<float>(uniform(random));
  Placed<float> device(values);
  Placed<int> valid(std::vector<int>(rounds, 300));
  over_block<300, float, ops::Sum><<<1, 300>>>(device.data(), valid.data());
  const std::vector<float>& sums = device.read();
  for (std::size_t i = 0; i < sums.size(); ++i) ASSERT_EQ(sums[i], sums[i - i % 300]);
  EXPECT_NEAR(sums[0], serial<ops::Sum>(values.data(), 300), 1e-3);
}

}  // namespace
}  // namespace onepass::test
