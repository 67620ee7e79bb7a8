#include <cmath>
#include <numeric>

#include "tests/support/reference.hpp"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

namespace reference = detail::reference;
using testing::ElementsAre;

const Grid awkward{.cells = {30, 17, 13}};

TEST_P(OnBackend, CancellingTermsSumExactly) {
  const Function terms = [](const Index3& c) {
    return c[0] % 3 == 0 ? 1e16 : c[0] % 3 == 1 ? 1 : -1e16;
  };
  Scene scene(options(), awkward);
  scene.add("a", terms);
  EXPECT_THAT(scene.numbers({"sum(a)", "mean(a)"}), ElementsAre(10 * 17 * 13, 1.0 / 3));
}

TEST_P(OnBackend, SumsKeepTheirBoundAndBitsOverTheRangeOfDoubles) {
  Scene scene(options(), awkward);
  Scene whole({.backend = Backend::cpu}, awkward, {1, 1, 1}, MPI_COMM_SELF);
  std::vector<Function> fields;
  std::vector<std::string> sums;
  // Centres and half-widths in powers of two: subnormal, at the edges of bins, and near overflow.
  const std::vector<std::pair<int, int>> ranges{{0, 0},      {0, 500},   {0, 1000}, {-1060, 10},
                                                {-1000, 70}, {1005, 10}, {980, 30}, {24, 1},
                                                {-16, 2},    {64, 45}};
  for (const auto& range : ranges) {
    const std::string name = "a" + std::to_string(fields.size());
    fields.emplace_back(
        [range, value = noise(fields.size()), size = noise(99)](const Index3& cell) {
          return std::ldexp(value(cell), range.first + static_cast<int>(range.second * size(cell)));
        });
    scene.add(name, fields.back());
    whole.add(name, fields.back());
    sums.push_back("sum(" + name + ")");
  }
  const Values results = scene.numbers(sums);
  EXPECT_EQ(bits(results), bits(whole.numbers(sums)));
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Values terms = tabulate(awkward, fields[i]);
    EXPECT_LE(std::abs(results[i] - reference::sum(terms)), reference::sum_tolerance(terms))
        << sums[i];
  }
}

TEST_P(OnBackend, SumsFollowIeeeAtInfinity) {
  Scene scene(options(), awkward);
  scene.service.add_derived_field("first", "ix + iy + iz == 0");
  scene.service.add_derived_field("last", "ix + iy + iz == 29 + 16 + 12");
  const Values results =
      scene.numbers({"sum(if(first, 1/0, 1))", "sum(if(last, -1/0, 1e300))",
                     "sum(if(first, 1/0, if(last, -1/0, 1)))", "sum(if(last, 0/0, 1))",
                     "sum(1e308 + 0*x)", "mean(1e308 + 0*x)", "-sum(-(0/0))",
                     "sum(if(first, 1.7e308, if(last, -1.7e308, 0)))", "sum(5e-324)"});
  EXPECT_EQ(bits(results), bits(Values{inf, -inf, nan, nan, inf, 1e308, nan, 0, 6630 * 5e-324}));
}

// On the CPU, sums take divisions and roots along in their loops, whatever becomes of the sums.
TEST_P(OnBackend, SumsAndQuotientsDoNotDisturbEachOther) {
  const std::vector<std::string> expressions{
      "sum(a)",     "sum(a*1e305)", "sum(a*(0/0))",     "sum(a*b)",         "sum(a/b)",
      "sum(a - b)", "sum(a^2)",     "sum(sqrt(b + 1))", "max(a - 3*(b/a))", "min(a*b + 1/(a + b))"};
  const auto evaluate = [&](const std::vector<std::string>& some) {
    Scene scene(options(), awkward);
    scene.add("a", noise(1));
    scene.add("b", noise(2), {.ghosts = 1});
    return scene.numbers(some);
  };
  Values alone;
  for (const std::string& expression : expressions) alone.push_back(evaluate({expression})[0]);
  EXPECT_EQ(bits(evaluate(expressions)), bits(alone));
}

TEST_P(OnBackend, ThreadsVisitEachCellOfLargeBlocksOnce) {
  Scene scene(options(), {.cells = {600, 37, 61}, .upper = {600, 37, 61}}, {1, 1, 2});
  scene.service.add_derived_field("cell", "ix + 600*(iy + 37*iz)");
  constexpr double cells = 600 * 37 * 61;
  const std::vector<Values> results = scene.evaluate(
      {"sum(cell)", "count(cell >= 0)", "sum(cell, by=y)", "probe(cell, x=0.5, y=0.5, z=60.5)"});
  EXPECT_EQ(results[0][0], cells * (cells - 1) / 2);
  EXPECT_EQ(results[1][0], cells);
  EXPECT_EQ(std::accumulate(results[2].begin(), results[2].end(), 0.0), results[0][0]);
  EXPECT_EQ(results[3][0], 600 * 37 * 60);
}

TEST_P(OnBackend, AMeanDividesByTheGlobalCount) {
  Scene scene(options(), {.cells = {4, 3, 10}, .upper = {2, 3, 5}}, {1, 1, 3});
  EXPECT_THAT(scene.numbers({"mean(iz)", "integral(2)", "rms(-3)", "mean(iz, where=iz > 6)",
                             "mean(0.1)", "mean(iz, weight=iz == 2 or iz == 7)"}),
              ElementsAre(4.5, 60, 3, 8, 0.1, 4.5));
}

TEST_P(OnBackend, FastSumsAreCloseAndRepeat) {
  Values first;
  for (int run = 0; run < 2; ++run) {
    Scene scene({GetParam(), Sums::fast}, awkward);
    scene.add("a", noise(1));
    const Values results = scene.numbers({"sum(a)", "sum(a/0)", "sum(mean(a, by=y))"});
    const auto exact = static_cast<double>(reference::sum(tabulate(awkward, noise(1))));
    EXPECT_NEAR(results[0], exact, 1e-11);
    EXPECT_TRUE(std::isnan(results[1]));
    EXPECT_NEAR(results[2], exact, 1e-11);
    if (run == 0) first = results;
    EXPECT_EQ(bits(results), bits(first));
  }
}

TEST_P(OnBackend, MomentsSurviveALargeOffset) {
  Scene scene(options(), awkward);
  scene.add("flat", [](const Index3&) { return 0.2345; });
  scene.add("high", [](const Index3& c) { return 1e12 + (c[0] % 2 == 0 ? 1 : -1); });
  EXPECT_THAT(scene.numbers({"stddev(flat)", "stddev(high)", "variance(high)", "skewness(high)",
                             "kurtosis(high)"}),
              ElementsAre(0, 1, 1, 0, 1));
}

TEST_P(OnBackend, WeightedMomentsMatchTheReference) {
  const Function skewed = [n = noise(3)](const Index3& c) { return 1e13 + std::exp(2 * n(c)); };
  const Function weight = [n = noise(4)](const Index3& c) { return 1.5 + n(c); };
  Scene scene(options(), awkward);
  scene.add("a", skewed);
  scene.add("w", weight);
  const Values results =
      scene.numbers({"mean(a, weight=w)", "variance(a, weight=w)", "skewness(a, weight=w)",
                     "kurtosis(a, weight=w)", "rms(a - 1e13, weight=w)"});
  const auto moment = [&](int order) {
    return static_cast<double>(
        reference::moment(tabulate(awkward, skewed), tabulate(awkward, weight), order));
  };
  EXPECT_DOUBLE_EQ(results[0], moment(1));
  EXPECT_NEAR(results[1], moment(2), 1e-13);
  EXPECT_NEAR(results[2], moment(3) / std::pow(moment(2), 1.5), 1e-13);
  EXPECT_NEAR(results[3], moment(4) / std::pow(moment(2), 2), 1e-13);
  EXPECT_NEAR(results[4], std::sqrt(moment(2) + std::pow(moment(1) - 1e13, 2)), 2e-3);
}

// The NumAcc sets of NIST's Statistical Reference Datasets are a centre, then 500 pairs a tenth to
// either side. Rounding them to double moves the certified deviation of 0.1 by the amounts allowed.
TEST_P(OnBackend, NistAccuracySetsGiveTheirCertifiedValues) {
  Scene scene(options(), {.cells = {1001, 1, 1}}, {5, 1, 1});
  const std::vector<Values> sets{{1.2, 1.1, 1.3, 1e-15},
                                 {1000000.2, 1000000.1, 1000000.3, 3.5e-10},
                                 {10000000.2, 10000000.1, 10000000.3, 5.6e-9}};
  std::vector<std::string> expressions;
  for (const Values& set : sets) {
    const std::string name = "a" + std::to_string(expressions.size());
    scene.add(name, [&](const Index3& c) { return set[c[0] == 0 ? 0 : 2 - c[0] % 2]; });
    expressions.insert(expressions.end(),
                       {"mean(" + name + ")", "stddev(" + name + ")*sqrt(1001/1000)"});
  }
  const Values results = scene.numbers(expressions);
  for (std::size_t i = 0; i < sets.size(); ++i) {
    EXPECT_DOUBLE_EQ(results[2 * i], sets[i][0]);
    EXPECT_NEAR(results[2 * i + 1] / 0.1, 1, sets[i][3]);
  }
}

}  // namespace
}  // namespace onepass::test
