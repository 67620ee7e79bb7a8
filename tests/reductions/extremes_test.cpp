#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

using testing::ElementsAre;

/// Cells of size 1, so that a position is its index plus a half.
const Grid grid{.cells = {30, 17, 13}, .upper = {30, 17, 13}};

std::vector<std::uint64_t> found(double value, double i, double j, double k) {
  return bits(Values{value, i, j, k, i + 0.5, j + 0.5, k + 0.5});
}

TEST_P(OnBackend, ANanIsNeverDropped) {
  for (const Index3& where : {Index3{0, 0, 0}, Index3{29, 16, 12}, Index3{14, 9, 5}}) {
    Scene scene(options(), grid);
    scene.add("a", [&](const Index3& c) { return c == where ? -nan : noise(1)(c); });
    const auto results = scene.evaluate({"min(a)", "max(a)", "sum(a)", "argmax(a)", "argmin(a)",
                                         "max(a, where=isfinite(a)) < 1", "count(isnan(a))"});
    for (int i = 0; i < 3; ++i) EXPECT_EQ(bits(results[i]), bits(Values{nan}));
    const Point3 at{static_cast<double>(where[0]), static_cast<double>(where[1]),
                    static_cast<double>(where[2])};
    EXPECT_EQ(bits(results[3]), found(nan, at[0], at[1], at[2]));
    EXPECT_EQ(bits(results[4]), bits(results[3]));
    EXPECT_THAT(results[5], ElementsAre(1));
    EXPECT_THAT(results[6], ElementsAre(1));
  }
}

TEST_P(OnBackend, ExtremesStartFromNoValue) {
  Scene scene(options(), grid);
  scene.add("low", [](const Index3& c) { return -5.0 + static_cast<double>(c[1] % 3); });
  scene.add("top", [](const Index3&) { return inf; });
  const auto results = scene.evaluate({"max(low)", "min(top)", "max(-top)", "argmin(top)",
                                       "argmax(-top)", "min(min(top, 1.7976931348623157e308))"});
  EXPECT_THAT(results[0], ElementsAre(-3));
  EXPECT_THAT(results[1], ElementsAre(inf));
  EXPECT_THAT(results[2], ElementsAre(-inf));
  EXPECT_EQ(bits(results[3]), found(inf, 0, 0, 0));
  EXPECT_EQ(bits(results[4]), found(-inf, 0, 0, 0));
  EXPECT_THAT(results[5], ElementsAre(std::numeric_limits<double>::max()));
}

TEST_P(OnBackend, TiesGoToTheLowestCellInEitherOrder) {
  for (const Order order : {Order::x_fastest, Order::z_fastest}) {
    Scene scene(options(), grid);
    const Storage storage{.order = order};
    scene.add(
        "flat", [](const Index3&) { return 2; }, storage);
    scene.add(
        "twin",
        [](const Index3& c) {
          return c == Index3{28, 3, 2} || c == Index3{1, 3, 11};
        },
        storage);
    scene.add(
        "zero",
        [](const Index3& c) {
          return c == Index3{7, 8, 9} ? -0.0 : 0.0;
        },
        storage);
    const auto results = scene.evaluate({"argmax(flat)", "argmax(twin)", "argmin(zero)",
                                         "argmax(-zero)", "min(zero)", "max(zero)", "max(-zero)",
                                         "argmin(flat, where=iy > 4)", "argmax(twin) + 1"});
    EXPECT_EQ(bits(results[0]), found(2, 0, 0, 0));
    EXPECT_EQ(bits(results[1]), found(1, 28, 3, 2));
    EXPECT_EQ(bits(results[2]), found(-0.0, 7, 8, 9));
    EXPECT_EQ(bits(results[3]), found(0.0, 7, 8, 9));
    EXPECT_EQ(bits(Values{results[4][0], results[5][0], results[6][0]}),
              bits(Values{-0.0, 0.0, 0.0}));
    EXPECT_EQ(bits(results[7]), found(2, 0, 5, 0));
    EXPECT_THAT(results[8], ElementsAre(2));
  }
}

TEST_P(OnBackend, NoCellsGiveTheDocumentedValues) {
  Scene scene(options(), grid, {1, 1, 1});  // All ranks but one have no block.
  scene.add("a", [](const Index3&) { return nan; });
  std::vector<std::string> expressions;
  for (const char* name : {"argmin", "sum", "integral", "count", "any", "all", "mean", "rms", "min",
                           "max", "stddev"}) {
    expressions.push_back(std::string(name) + "(a, where=a)");
  }
  expressions.emplace_back("histogram(a, bins=2, min=0, max=1, where=0)");
  Values all;
  for (const Values& values : scene.evaluate(expressions))
    all.insert(all.end(), values.begin(), values.end());
  EXPECT_EQ(bits(all), bits(Values{nan, -1,  -1,  -1,  nan, nan, nan, 0, 0, 0, 0,
                                   1,   nan, nan, nan, nan, nan, 0,   0, 0, 0, 0}));
}

TEST_P(OnBackend, ConditionsHoldUnlessZeroOrNan) {
  Scene scene(options(), grid);
  scene.add("a", [](const Index3& c) { return c[0] == 0 ? nan : c[0] == 1 ? -0.0 : -0.5; });
  EXPECT_THAT(scene.numbers({"count(a)", "count(not a)", "any(a)", "all(a)", "all(a, where=ix > 1)",
                             "any(a, where=ix < 2)"}),
              ElementsAre(28 * 17 * 13, 2 * 17 * 13, 1, 0, 1, 0));
}

TEST_P(OnBackend, HugeGridsCountIn64Bits) {
  if (ranks() > 2) GTEST_SKIP() << "slow where ranks share cores";
  Scene scene(options(), {.cells = {1291, 1291, 1291}}, {1, 1, ranks()});
  const auto results = scene.evaluate({"count(ix >= 0)", "argmax(ix + iy + iz)", "sum(1)"});
  EXPECT_THAT(results[0], ElementsAre(2151685171));
  EXPECT_THAT(Values(results[1].begin(), results[1].begin() + 4),
              ElementsAre(3870, 1290, 1290, 1290));
  EXPECT_THAT(results[2], ElementsAre(2151685171));
}

}  // namespace
}  // namespace onepass::test
