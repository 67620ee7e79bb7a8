// The pointwise functions against the C library's, and random numbers against their promises.

#include <cmath>
#include <map>
#include <set>

#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

TEST_P(OnBackend, FunctionsMeanWhatNumPysDo) {
  const Values points{-2.5, -1, -0.5, -1e-20, 0, 0.3, 0.5, 1, 1.5, 2.5, 30, inf, nan};
  const std::map<std::string, double (*)(double)> functions{
      {"asin(a)", std::asin},
      {"acos(a)", std::acos},
      {"atan(a)", std::atan},
      {"sinh(a)", std::sinh},
      {"cosh(a)", std::cosh},
      {"asinh(a)", std::asinh},
      {"acosh(a)", std::acosh},
      {"atanh(a)", std::atanh},
      {"erf(a)", std::erf},
      {"erfc(a)", std::erfc},
      {"ceil(a)", std::ceil},
      {"cbrt(a)", std::cbrt},
      {"expm1(a)", std::expm1},
      {"log1p(a)", std::log1p},
      {"log2(a)", std::log2},
      {"log(a)", std::log},
      {"a^1.5", [](double a) { return std::pow(a, 1.5); }},
      {"pow(0, a)", [](double a) { return std::pow(0.0, a); }},
      {"round(a)", [](double a) { return std::isinf(a) ? a : a - std::remainder(a, 1); }},
      {"hypot(a, 1e200)", [](double a) { return std::isfinite(a) ? 1e200 : a; }},
      {"pow(2, a)", std::exp2},
      {"mod(a, -2)", [](double a) { return a == -1e-20 ? a : a - 2 * std::ceil(a / 2); }},
      {"clip(a, -1, 2)", [](double a) { return a < -1  ? -1
                                               : a > 2 ? 2
                                                       : a; }},
      {"heaviside(a, 0.25)", [](double a) { return a < 0   ? 0
                                                   : a > 0 ? 1
                                                           : a + 0.25; }}};
  Scene scene(options(), {.cells = {std::ssize(points), 1, 1}}, {3, 1, 1});
  scene.add("a", [&](const Index3& cell) { return points[cell[0]]; });
  std::vector<std::string> expressions;
  expressions.reserve(functions.size());
  for (const auto& entry : functions) expressions.push_back("max(" + entry.first + ", by=x)");
  const std::vector<Values> results = scene.evaluate(expressions);
  const Values* found = results.data();
  for (const auto& [text, function] : functions) {
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double expected = function(points[i]);
      const double tolerance = std::isfinite(expected) ? 2e-15 * std::abs(expected) : 0;
      EXPECT_THAT((*found)[i], testing::NanSensitiveDoubleNear(expected, tolerance))
          << text << " at " << points[i];
    }
    ++found;
  }
}

TEST_P(OnBackend, RandomNumbersDependOnTheSeedAndTheCellAlone) {
  const Grid grid{.cells = {40, 30, 20}};
  Scene scene(options(), grid);
  Values expected(24000);
  scene.service.tabulate("random(1)", {{}, grid.cells}, expected);
  scene.add("known", [&](const Index3& c) { return expected[c[0] + 40 * (c[1] + 30 * c[2])]; });
  scene.service.add_derived_field("a", "random(step)");
  const auto results = scene.evaluate(
      {"all(a == known and 0 <= a < 1)", "histogram(a, bins=10, min=0, max=1)",
       "mean((a - 0.5)*(random(2) - 0.5))", "stddev(ddx(a)*dx)", "stddev(mean(a, by=y) + 0*x)"});
  EXPECT_EQ(results[0][0], 1);
  // Each bound is five standard errors.
  for (int bin = 0; bin < 10; ++bin) EXPECT_NEAR(results[1][bin], 2400, 235);
  EXPECT_NEAR(results[2][0], 0, 0.0027);
  EXPECT_NEAR(results[3][0], std::sqrt(130.0 / 144 / 12), 0.007);
  EXPECT_NEAR(results[4][0], std::sqrt(1.0 / 12 / 800), 0.007);
  EXPECT_EQ(std::set(expected.begin(), expected.end()).size(), expected.size());

  Service larger(MPI_COMM_SELF, {.cells = {99, 99, 99}, .origin = {5, 5, 5}});
  Values corner(1);
  larger.tabulate("random(1)", {{6, 7, 8}, {1, 1, 1}}, corner);
  EXPECT_EQ(corner[0], expected[1 + 40 * (2 + 30 * 3)]);
}

TEST_P(OnBackend, MomentsHoldOverTheirStatedRange) {
  Scene scene(options(), {.cells = {2, 1, 1}}, {2, 1, 1});
  scene.service.add_derived_field("s", "2*ix - 1");
  const Values found = scene.numbers({"rms(1e150*s)", "stddev(1e-150*s)", "kurtosis(1e75*s)",
                                      "kurtosis(1e-75*s)", "skewness(1e100*s)"});
  const Values expected{1e150, 1e-150, 1, 1, 0};
  for (std::size_t i = 0; i < found.size(); ++i) EXPECT_DOUBLE_EQ(found[i], expected[i]);
}

}  // namespace
}  // namespace onepass::test
