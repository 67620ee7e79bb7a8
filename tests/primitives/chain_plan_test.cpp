// What chains plan and refuse, which needs no GPU even for device arrays.

#include <gmock/gmock.h>

#include "onepass/chain.hpp"
#include "reductions/chains/chain_plan.hpp"
#include "tests/primitives/support.hpp"

namespace onepass::test {
namespace {

using namespace lazy;
using testing::HasSubstr;

class ChainPlans : public testing::Test {
 protected:
  Array part(int start, int length = 10) { return array(Memory::device, &memory[start], length); }

  template <class... Wanted>
  static std::size_t temporaries(const Wanted&... wanted) {
    return spare_arrays(plan_chain(detail::translate({detail::term_of(wanted)...}))).size();
  }

  std::vector<double> memory = std::vector<double>(50);
  Array x = part(0);
  Array y = part(10);
  Array out = part(20);
  Array other = part(30);
};

TEST_F(ChainPlans, IndependentWorkSharesOnePass) {
  EXPECT_EQ(Chain(sum(x), mean(x), max(x * y), argmin(y), count(x > y), store(out, x + y)).plan(),
            "pass 1 over 10 elements: reads a, b; gathers 1 sum, 1 extreme, 1 located extreme, "
            "1 count; writes c\n");
}

TEST_F(ChainPlans, AResultFeedsTheNextPass) {
  EXPECT_EQ(Chain(store(out, (x - min(x)) / (max(x) - min(x))), store(other, 2 * x)).plan(),
            "pass 1 over 10 elements: reads a; gathers 2 extremes; writes b\n"
            "pass 2 over 10 elements: reads a; writes c\n");
}

TEST_F(ChainPlans, EachLengthHasItsOwnPass) {
  EXPECT_EQ(Chain(sum(x) / sum(part(40, 3))).plan(),
            "pass 1 over 3 elements: reads a; gathers 1 sum\n"
            "pass 2 over 10 elements: reads b; gathers 1 sum\n");
}

TEST_F(ChainPlans, TransformReduceSortTransformKeepsOnlyTheSortsArrays) {
  const Expr energy = x * x + y;
  const Sorted sorted = sort_by_key(abs(energy - mean(energy)), energy);
  const Store result = store(out, sqrt(sorted.values));
  EXPECT_EQ(Chain(result).plan(),
            "pass 1 over 10 elements: reads a, b; gathers 1 sum; writes values1\n"
            "pass 2 over 10 elements: reads values1; writes keys1\n"
            "sort 1 of 10 pairs: reads keys1, values1; writes sorted_keys1, sorted_values1\n"
            "pass 3 over 10 elements: reads sorted_values1; writes c\n");
  EXPECT_EQ(temporaries(result), 4);
}

TEST_F(ChainPlans, AFunctionOfOneArrayIsAppliedAfterTheSort) {
  const Store result = store(out, sqrt(sort_by_key(y, x * x / sum(x * x)).values));
  EXPECT_EQ(Chain(result).plan(),
            "sort 1 of 10 pairs: reads a, b; writes sorted_keys1, sorted_values1\n"
            "pass 1 over 10 elements: reads b; gathers 1 sum\n"
            "pass 2 over 10 elements: reads sorted_values1; writes c\n");
  EXPECT_EQ(temporaries(result), 2);
}

TEST_F(ChainPlans, ASortWritesStraightToItsDestinations) {
  const auto [keys, values] = sort_by_key(x, y);
  EXPECT_EQ(Chain(store(out, keys), store(other, values)).plan(),
            "sort 1 of 10 pairs: reads a, b; writes c, d\n");
  EXPECT_EQ(temporaries(store(out, keys), store(other, values)), 0);
}

TEST_F(ChainPlans, AGpuPassIsCutWhereRegistersRunOut) {
  Expr total = 0;
  for (int i = 0; i < 40; ++i) total = total + sum(x + i);
  EXPECT_EQ(Chain(total, count(x), store(x, 1)).plan(),
            "pass 1 over 10 elements: reads a; gathers 20 sums, 1 count\n"
            "pass 2 over 10 elements: reads a; gathers 20 sums; writes a\n");
}

TEST_F(ChainPlans, WhatIsNotUsedIsNotComputed) {
  EXPECT_EQ(Chain(pow(sum(sort_by_key(x, y).keys), 0)).plan(), "");
}

TEST_F(ChainPlans, BadInputIsNamed) {
  EXPECT_EQ(complaint([&] { x + part(0, 3); }), "arrays of 10 and 3 elements cannot be combined");
  EXPECT_THAT(complaint([&] { (void)store(part(20, 3), x); }), HasSubstr("3 and 10"));
  EXPECT_THAT(complaint([&] { x + sum(array(memory)); }), HasSubstr("host and device"));
  EXPECT_THAT(complaint([&] { evaluate(sum(x), sum(array(memory))); }),
              HasSubstr("host and device"));
  EXPECT_THAT(complaint([&] { sum(sum(x)); }), HasSubstr("sum() needs an array"));
  EXPECT_THAT(complaint([&] { sort_by_key(1, x); }), HasSubstr("sort_by_key() needs an array"));
  EXPECT_THAT(complaint([&] { lazy::index(1); }), HasSubstr("index() needs an array"));
  EXPECT_EQ(complaint([&] { max(x, {.weight = y}); }), "max() takes no weight");
  EXPECT_THAT(complaint([&] { evaluate(x + 1); }), HasSubstr("cannot be returned"));
  EXPECT_THAT(complaint([&] { evaluate(store(out, x), store(part(25), y)); }),
              HasSubstr("two stores"));
  EXPECT_THAT(complaint([&] { evaluate(store(part(1), x)); }), HasSubstr("overlaps"));
  EXPECT_THAT(complaint([&] { array<double>(Memory::host, nullptr, 1); }), HasSubstr("null"));
  EXPECT_THAT(complaint([&] { part(0, -1); }), HasSubstr("cannot have"));
  EXPECT_THAT(complaint<Error>([&] { evaluate(sum(x)); }), HasSubstr("GPU"));
  const auto nest = [&] {
    Expr deep = x;
    for (int i = 0; i < 2000; ++i) deep = deep + 1;
  };
  EXPECT_THAT(complaint(nest), HasSubstr("nests"));
}

}  // namespace
}  // namespace onepass::test
