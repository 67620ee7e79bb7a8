// Groups with many sums, which a GPU takes two cells at a time, held to the CPU's bits.

#include <fmt/core.h>

#include <cmath>

#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

/// Of the fields a, b and m, whose types differ.
void expect_bits_of_one_cpu_block(const Options& options, const Grid& grid, const Function& a,
                                  const std::vector<std::string>& expressions) {
  const auto evaluate = [&](Scene&& scene) {
    const Storage halo{.ghosts = 2, .fill_ghosts = true};
    scene.add("a", a, halo);
    scene.add("b", noise(2), {.type = Type::float32, .ghosts = 2, .fill_ghosts = true});
    scene.add("m", [](const Index3& c) { return (c[0] + c[1] + c[2]) % 3; }, {.type = Type::int32});
    return scene.evaluate(expressions);
  };
  const std::vector<Values> results = evaluate(Scene(options, grid));
  const std::vector<Values> expected =
      evaluate(Scene({.backend = Backend::cpu}, grid, {1, 1, 1}, MPI_COMM_SELF));
  for (std::size_t i = 0; i < expressions.size(); ++i)
    EXPECT_EQ(bits(results[i]), bits(expected[i])) << expressions[i];
}

/// Reductions of an expression: one for every kind of accumulator, and `sums` more sums.
std::vector<std::string> heavy(const std::string& of, int sums, const std::string& by = "") {
  std::vector<std::string> all{fmt::format("min({}{})", of, by), fmt::format("max({}{})", of, by),
                               fmt::format("count({} > b{})", of, by),
                               fmt::format("sum({}*ix + iy*iz{})", of, by)};
  if (by.empty()) all.push_back(fmt::format("argmax({}, where=m)", of));
  for (int i = 0; i < sums; ++i) all.push_back(fmt::format("sum({}/(b + {}){})", of, i + 2, by));
  return all;
}

TEST_P(OnBackend, ManySumsTakeEachCellOnceWhateverTheShape) {
  for (const Index3& cells : {Index3{37, 35, 11}, {70, 6, 4}, {9, 1, 31}, {1001, 1, 1}}) {
    for (const auto& expressions : {heavy("a", 8), heavy("(ddx(a) + ddy(b)*ddz(a))", 2),
                                    heavy("(ddx(a) + ddy(b)*ddz(a))", 14)}) {
      expect_bits_of_one_cpu_block(options(), {.cells = cells}, noise(1), expressions);
    }
  }
}

TEST_P(OnBackend, ManyProfilesKeepTheirPlanesApart) {
  // A plane's terms would be lost in the window of the next.
  const Function steep = [n = noise(1)](const Index3& c) {
    return std::ldexp(n(c), static_cast<int>(130 * (c[0] % 3 + c[1] % 2)));
  };
  for (const char* by : {", by=x", ", by=y"}) {
    for (const char* of : {"a", "ddz(a)"})
      expect_bits_of_one_cpu_block(options(), {.cells = {67, 9, 15}}, steep, heavy(of, 8, by));
  }
}

TEST_P(OnBackend, ManySumsFollowAnyData) {
  const Function n = noise(1);
  const auto scaled = [=](auto exponent) {
    return [=](const Index3& c) { return std::ldexp(n(c), static_cast<int>(exponent(c))); };
  };
  const auto once = [](double value, double otherwise) {
    return [=](const Index3& c) { return c == Index3{20, 9, 4} ? value : otherwise; };
  };
  for (const Function& data : std::vector<Function>{
           scaled([](const Index3& c) { return 1010 * noise(3)(c); }),
           scaled([](const Index3& c) { return 20 * (c[0] + c[1] + c[2]) - 1070; }),
           scaled([](const Index3& c) { return c[0] + c[1] + c[2] + 925; }),
           scaled([](const Index3& c) { return c[1] - 1074; }), once(1, 0), once(nan, 1),
           once(-inf, 1e300), once(-0.0, 0.0), once(0.0, -0.0)}) {
    expect_bits_of_one_cpu_block(options(), {.cells = {37, 35, 11}}, data, heavy("a", 8));
  }
}

// On a GPU, their code is compiled in parts and linked.
TEST_P(OnBackend, ManyDifferentGroupsRunAsOne) {
  std::vector<std::string> expressions;
  for (const char* of : {"a", "abs(a)", "a*b", "sqrt(a + 1)", "floor(9*a)"}) {
    for (const std::string& expression : heavy(of, 20)) expressions.push_back(expression);
  }
  expressions.emplace_back("sum(a - mean(a))");
  expect_bits_of_one_cpu_block(options(), {.cells = {37, 35, 11}}, noise(1), expressions);
}

// A term halfway between two units must round alike whatever its bin already holds.
TEST_P(OnBackend, TiesInABinDoNotDependOnTheOrder) {
  const Function ties = [n = noise(1)](const Index3& c) {
    if (c == Index3{}) return 0x1p20;  // The bins' units are then 2^-15, 2^-55 and 2^-95.
    if (c == Index3{1, 0, 0}) return -0x1p20;
    return (std::floor(8 * n(c)) + 0.5) * 0x1p-95;
  };
  const Grid grid{.cells = {64, 33, 9}};
  double expected = 0;
  for (const double term : tabulate(grid, ties)) expected += std::trunc(term * 0x1p95) * 0x1p-95;
  Scene scene(options(), grid);
  scene.add("a", ties);
  EXPECT_EQ(scene.numbers({"sum(a)"})[0], expected);
}

TEST_P(OnBackend, ManySumsByOneBinStayApart) {
  const Grid grid{.cells = {37, 9, 11}};
  Scene scene(options(), grid);
  const Function whole = [](const Index3& cell) { return std::round(3 * noise(1)(cell)); };
  const Function key = [](const Index3& cell) { return 0.5 + 0.5 * noise(2)(cell); };
  scene.add("a", whole);
  scene.add("key", key);
  const Values terms = tabulate(grid, whole);
  const Values keys = tabulate(grid, key);
  std::vector<std::string> expressions;
  std::vector<Values> expected;
  // A GPU's table holds only some of 4096 bins. The sums are exact, and of very different sizes.
  for (const auto& [sums, bins] : {std::pair{19, 4}, {3, 64}, {2, 4096}}) {
    for (int i = 0; i < sums; ++i) {
      const double scale = std::ldexp(1, 13 * i - 40);
      expressions.push_back(
          fmt::format("sum((a + {})*{}, by=bin(key, bins={}, min=0, max=1))", i % 2, scale, bins));
      Values& totals = expected.emplace_back(bins);
      for (std::size_t cell = 0; cell < terms.size(); ++cell)
        totals[static_cast<int>(keys[cell] * bins)] += (terms[cell] + i % 2) * scale;
    }
  }
  EXPECT_EQ(scene.evaluate(expressions), expected);
}

TEST_P(OnBackend, HugeSumsByABinCarry) {
  if (ranks() > 1) GTEST_SKIP() << "for one rank";
  constexpr double largest = 0x1p24 - 1;  // Of its window.
  const std::int64_t planes = GetParam() == Backend::cuda ? 1 << 10 : 1 << 2;
  Scene scene(options(), {.cells = {256, 256, planes}}, {1, 1, 1});
  const double each = largest * 0x1p15 * static_cast<double>(planes);
  EXPECT_EQ(scene.evaluate({fmt::format(
                "sum(if(ix < 128, -{0}, {0}), by=bin(ix, bins=2, min=0, max=256))", largest)})[0],
            (Values{-each, each}));
}

TEST_P(OnBackend, HugeMarchesDoNotOverfillABin) {
  if (ranks() > 1) GTEST_SKIP() << "for one rank";
  constexpr double largest = 0x1p24 - 1;  // Of its window.
  const std::int64_t planes = GetParam() == Backend::cuda ? 1 << 17 : 1 << 6;
  Scene scene(options(), {.cells = {256, 256, planes}}, {1, 1, 1});
  EXPECT_EQ(scene.numbers({fmt::format("sum(if(ix + iy + iz < 0, 0, {}))", largest)})[0],
            largest * 0x1p16 * static_cast<double>(planes));
}

}  // namespace
}  // namespace onepass::test
