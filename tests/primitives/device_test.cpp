// What only a GPU has: streams, a limit on registers, and room for more than 2^31 elements.

#include "onepass/chain.hpp"
#include "onepass/trends.hpp"
#include "tests/primitives/support.hpp"

namespace onepass::test {
namespace {

using namespace lazy;
using GpuOnly = OnGpu;

TEST_F(GpuOnly, RunsOnDifferentStreamsKeepTheirOrder) {
  constexpr int size = 1 << 20;
  Placed<double> memory(std::vector<double>(size, 1));
  const Array x = array(Memory::device, memory.data(), size);
  const std::array streams{detail::make_stream(), detail::make_stream()};
  Chain doubling(store(x, x + mean(x)));
  for (int run = 0; run < 20; ++run) doubling.run(streams[run % 2].get());
  EXPECT_TRUE(memory.read() == std::vector<double>(size, 1 << 20));
}

TEST_F(GpuOnly, MoreReductionsThanRegistersHold) {
  constexpr int size = 400000;
  constexpr int reductions = 300;
  Placed<double> memory(std::vector<double>(size, 1));
  const Array x = array(Memory::device, memory.data(), size);
  std::vector<detail::TermPointer> wanted;
  wanted.reserve(reductions);
  for (int i = 0; i < reductions; ++i) wanted.push_back(mean(x + i, {.where = x > 0}).term());
  wanted.push_back(store(x, -x).term);
  const std::vector<Located> means = detail::AnyChain(wanted).run(nullptr);
  for (int i = 0; i < reductions; ++i) EXPECT_EQ(means[i].value, i + 1);
  EXPECT_EQ(memory.read().back(), -1);
}

TEST_F(GpuOnly, HugeArraysHaveWideIndices) {
  constexpr std::int64_t period = 1'100'000'000;
  constexpr std::int64_t size = 2 * period + 1;
  std::size_t free = 0;
  std::size_t all = 0;
  detail::check_cuda(cudaMemGetInfo(&free, &all));
  if (free < 9 * size) GTEST_SKIP() << "too little device memory";
  const auto memory = detail::device_array<double>(size);
  const Array x = array(Memory::device, memory.get(), size);
  evaluate(store(x, abs(lazy::index(x) - period) + (lazy::index(x) == size - 1)));

  const auto [peak, cells, total] = evaluate(argmax(x), count(x >= 0), sum(x > 0));
  EXPECT_EQ(peak.index, size - 1);
  EXPECT_EQ(cells, size);
  EXPECT_EQ(total, size - 1);
  const std::vector<Trend> expected{{0, period, -period}, {period, size - 1, period + 1}};
  EXPECT_TRUE(find_trends({{memory.get(), size}, {}, Memory::device}, 5) == expected);
}

}  // namespace
}  // namespace onepass::test
