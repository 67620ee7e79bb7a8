// Quantiles against a sort.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

double sorted_quantile(Values values, double fraction) {
  if (values.empty() || std::ranges::any_of(values, [](double v) { return std::isnan(v); }))
    return nan;
  std::ranges::sort(values);
  const double position = static_cast<double>(values.size() - 1) * fraction;
  const auto index = static_cast<std::size_t>(position);
  const double share = position - static_cast<double>(index);
  if (share == 0 || values[index] == values[index + 1]) return values[index];
  const double gap = values[index + 1] - values[index];
  if (std::isinf(gap)) return values[index] * (1 - share) + values[index + 1] * share;
  return share < 0.5 ? values[index] + gap * share : values[index + 1] - gap * (1 - share);
}

TEST_P(OnBackend, QuantilesAreThoseOfTheSortedValues) {
  const Grid grid{.cells = {23, 6, 5}};
  const auto of = [](double (*change)(double, double)) -> Function {
    return [change](const Index3& cell) { return change(noise(1)(cell), noise(2)(cell)); };
  };
  const std::vector<Function> kinds{
      noise(1),
      of([](double a, double) { return std::round(2 * a); }),
      of([](double a, double b) { return a * std::pow(10.0, 308 * b); }),
      of([](double a, double) { return 1 + std::round(3000 * a) * 0x1p-52; }),
      of([](double a, double b) { return std::round(3 * a) * (b > 0.9 ? 1e-320 : 0); }),
      of([](double a, double) { return std::abs(a) > 0.8 ? a * inf : a; }),
      of([](double a, double) { return a < 0 ? -1.7e308 : 1.7e308; }),
      of([](double a, double b) { return b > 0.99 ? -nan : a; }),
      of([](double, double) { return -7.5; })};
  const Values fractions{0, 0.013, 0.5, 0.99, 1};
  Scene scene(options(), grid);
  scene.add("a", kinds[0]);
  scene.service.add_parameter("least", 0);
  for (std::size_t i = 0; i < fractions.size(); ++i) {
    scene.service.add_diagnostic(fmt::format("q{}", i),
                                 fmt::format("quantile(a, {})", fractions[i]));
  }
  scene.service.add_diagnostic("some", "median(a, where=ix >= least and isfinite(a))");
  scene.service.add_diagnostic("planes", "quantile(a, 0.3, by=y)");
  EXPECT_EQ(scene.service.plan().passes, 6);

  std::int64_t step = 0;
  for (const Function& kind : kinds) {
    const std::int64_t least = step == 8 ? 23 : 2 * step;
    scene.service.set_field("a", scene.store(kind));
    scene.service.set_parameter("least", static_cast<double>(least));
    scene.service.sample({.step = step++});
    Values some;
    std::vector<Values> planes(6);
    const Values all = tabulate(grid, [&](const Index3& cell) {
      if (cell[0] >= least && std::isfinite(kind(cell))) some.push_back(kind(cell));
      return planes[cell[1]].emplace_back(kind(cell));
    });
    const auto expect = [&](double found, const Values& values, double fraction) {
      const double wanted = sorted_quantile(values, fraction);
      EXPECT_TRUE(found == wanted || (std::isnan(found) && std::isnan(wanted)))
          << fmt::format("kind {}, fraction {}: {} for {}", step, fraction, found, wanted);
    };
    for (std::size_t i = 0; i < fractions.size(); ++i)
      expect(scene.service.latest(fmt::format("q{}", i)), all, fractions[i]);
    expect(scene.service.latest("some"), some, 0.5);
    for (std::size_t y = 0; y < planes.size(); ++y)
      expect(scene.service.latest_values("planes")[y], planes[y], 0.3);
  }
}

TEST_P(OnBackend, WeightedQuantilesInvertTheCumulativeWeight) {
  const Grid grid{.cells = {25, 4, 3}};
  const Function value = [](const Index3& c) { return std::round(40 * noise(1)(c)) * 1e-3; };
  const Function weight = [](const Index3& c) { return std::round(2 + 2 * noise(2)(c)); };
  Scene scene(options(), grid);
  scene.add("a", value);
  scene.add("w", weight);
  const auto found = scene.evaluate(
      {"quantile(a, 0, weight=w)", "quantile(a, 0.37, weight=w*1e200)",
       "quantile(a, 1, weight=w/1e200)", "quantile(ix + 25*iy, 0.07, weight=1, by=z)"});
  Values repeated;
  tabulate(grid, [&](const Index3& c) {
    repeated.insert(repeated.end(), static_cast<std::size_t>(weight(c)), value(c));
    return 0.0;
  });
  std::ranges::sort(repeated);
  EXPECT_EQ(found[0][0], repeated.front());
  EXPECT_EQ(found[1][0], repeated[(37 * repeated.size() + 99) / 100 - 1]);
  EXPECT_EQ(found[2][0], repeated.back());
  EXPECT_EQ(found[3], Values(3, 6));
}

TEST_P(OnBackend, AQuantilesArgumentIsCachedIfItReadsSeveralFields) {
  const Grid grid{.cells = {23, 6, 5}};
  const auto evaluate = [&](const std::string& product, int caches) {
    Scene scene(options(), grid);
    scene.add("a", noise(1), {.order = Order::z_fastest});
    scene.add("b", noise(2), {.order = Order::z_fastest});
    scene.add("ab", [](const Index3& c) { return noise(1)(c) * noise(2)(c); });
    scene.service.add_derived_field("e", product);
    std::vector<Values> found =
        scene.evaluate({"median(e)", "quantile(e, 0.9, by=y, where=x < 0.5)",
                        "median(e, weight=1 + x, by=bin(z, bins=2, min=0, max=1))"});
    const auto is_cache = [](const auto& buffer) { return buffer.name.starts_with("cached"); };
    EXPECT_EQ(std::ranges::count_if(scene.service.plan().buffers, is_cache), caches);
    return found;
  };
  EXPECT_EQ(evaluate("a*b", 1), evaluate("ab", 0));
}

TEST_P(OnBackend, QuantilesOfManyPlanesTakeLittleMemory) {
  const Grid grid{.cells = {4, 4096, 1}};
  Scene scene(options(), grid, {2, 2, 1});
  scene.add("a", noise(1));
  const Values found = scene.evaluate({"median(a, by=y)"})[0];
  const Values all = tabulate(grid, noise(1));
  for (std::size_t y = 0; y < found.size(); ++y)
    ASSERT_EQ(found[y], sorted_quantile({&all[4 * y], &all[4 * y] + 4}, 0.5)) << y;
  // Digits of 11 bits would take 400 MB for the records alone. A GPU holds several copies of those.
  EXPECT_THAT(scene.service.plan().memory_per_rank,
              testing::AllOf(testing::Gt(10'000'000), testing::Lt(200'000'000)));
}

}  // namespace
}  // namespace onepass::test
