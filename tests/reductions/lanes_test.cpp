// A CPU adds to many entries at once: across the columns of a run, or across sums that share a key.
// Those ways must give the bits of a plain sum over each entry's cells.

#include <fmt/core.h>

#include <cmath>

#include "reductions/accumulators/sum.hpp"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

/// Values in several windows, with some that are zero, huge or not finite.
Function uneven(std::uint64_t seed) {
  return [value = noise(seed), kind = noise(seed + 10)](const Index3& c) {
    const double k = kind(c);
    if (k > 0.999) return Values{nan, inf, -inf, 1.7e308}[(c[0] + c[1]) % 4];
    return k > 0.8 ? 0 : std::ldexp(value(c), static_cast<int>(100 * k));
  };
}

TEST_P(OnBackend, ColumnsAndBundlesHaveTheBitsOfPlainSums) {
  const Grid grid{.cells = {270, 13, 9}};
  const auto evaluate = [&](Scene&& scene, const std::string& key, Order order) {
    scene.add("a", uneven(1), {.order = order});
    scene.add("b", uneven(2), {.order = order});
    std::vector<std::string> expressions;
    for (const char* reduction : {"sum(a", "sum(a*b", "sum(b*y", "sum(0*x", "max(a", "count(b > 0"})
      expressions.push_back(fmt::format("{}, by={})", reduction, key));
    return scene.evaluate(expressions);
  };
  const auto rows =
      evaluate(Scene(options(), grid, {1, 1, 1}, MPI_COMM_SELF), "x", Order::z_fastest);
  for (const char* key : {"x", "bin(x, bins=270, min=0, max=1)"}) {
    const auto found = evaluate(Scene(options(), grid, {1, 2, 2}), key, Order::x_fastest);
    for (std::size_t i = 0; i < rows.size(); ++i)
      EXPECT_EQ(bits(std::span(found[i]).first(270)), bits(rows[i])) << key << ", " << i;
  }
}

TEST_P(OnBackend, AnEntryTakesMoreTermsThanAnAnchoredBinHolds) {
  constexpr double largest_in_window = 0x1p24 - 1;
  Scene scene(options(), {.cells = {4, 17000, 1}}, {1, 1, 1}, MPI_COMM_SELF);
  scene.add("a", [](const Index3&) { return largest_in_window; });
  const std::vector<Values> found =
      scene.evaluate({"mean(a, by=x)", "mean(a, by=bin(x, bins=2, min=0, max=1))",
                      "mean(-a, by=bin(x, bins=2, min=0, max=1))",
                      "mean(a - 1, by=bin(x, bins=2, min=0, max=1))"});
  EXPECT_EQ(found[0], Values(4, largest_in_window));
  EXPECT_EQ(found[1][0], largest_in_window);
  EXPECT_EQ(found[2][0], -largest_in_window);
}

TEST_P(OnBackend, StretchesWithOneEntryMayStartAndEndAnywhere) {
  const Grid grid{.cells = {700, 6, 2}};
  const Function key = [](const Index3& c) {
    return c[0] == 90 * c[1] ? 0 : c[0] / (50 + 31 * c[1]) % 3;
  };
  const Function a = [](const Index3& c) { return c[0] + c[1]; };
  Scene scene(options(), grid, {1, 2, 1});
  scene.add("key", key);
  scene.add("a", a);
  std::vector<std::string> expressions{"sum(a, by=bin(key, bins=4, min=0, max=4))"};
  for (const char* term : {"a", "2*a", "3*a"})
    expressions.push_back(fmt::format("sum({}, by=bin(key, bins=3, min=0, max=3))", term));
  const std::vector<Values> found = scene.evaluate(expressions);
  const Values keys = tabulate(grid, key);
  const Values terms = tabulate(grid, a);
  Values expected(3);
  for (std::size_t i = 0; i < keys.size(); ++i) expected[std::lround(keys[i])] += terms[i];
  for (int i = 0; i < 4; ++i) {
    for (int bin = 0; bin < 3; ++bin) EXPECT_EQ(found[i][bin], std::max(i, 1) * expected[bin]);
  }
}

TEST(CpuRuns, SingleTermsCarryBeforeAWordOverflows) {
  using detail::accumulators::Sum;
  detail::Word item[Sum::words] = {};
  Sum::add_one(item, 1);
  item[1] = (detail::Word{1} << 60U) - 1;
  const double before = Sum::value(item, 1);
  for (int i = 0; i < 2; ++i) Sum::add_one(item, 0x1p23);
  EXPECT_LT(item[1], detail::Word{1} << 40U);
  EXPECT_EQ(Sum::value(item, 1), before + 0x1p24);
}

// These maps are large enough for the threads to divide their entries, and not their cells.
TEST_P(OnBackend, EachEntryOfALargeMapIsFilledOnce) {
  const Grid grid{.cells = {150, 70, 3}, .upper = {150, 70, 3}, .order = 2};
  Scene scene(options(), grid, {2, 3, 1});
  scene.service.set_geometry({.periodic = {{false, false, false}}, .make_ghosts = true});
  scene.add("a", [](const Index3& c) { return c[0] + 1000 * c[1] + c[2]; });
  const std::vector<Values> found =
      scene.evaluate({"mean(a, by=(y, x))", "mean(a + ddy(a), by=(x, y))"});
  for (std::int64_t y = 0; y < 70; ++y) {
    for (std::int64_t x = 0; x < 150; ++x) {
      ASSERT_EQ(found[0][y * 150 + x], x + 1000 * y + 1);
      ASSERT_EQ(found[1][x * 70 + y], x + 1000 * y + 1001);
    }
  }
}

}  // namespace
}  // namespace onepass::test
