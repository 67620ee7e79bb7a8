// The identities that users rely on, over seeded random grids.

#include <algorithm>
#include <cmath>

#include "tests/grids/setting.hpp"

namespace onepass::test {
namespace {

/// A field that is not periodic, so the last face of a periodic axis differs from its first.
double rough(const Point3& p) { return std::sin(37 * p[0] + 23 * p[1] * p[1] + 11 * p[2]) + p[1]; }

/// Has a centred field `a` and a staggered `b`. On one level, the service makes the ghost cells.
std::vector<Values> evaluate_on(const Options& options, Setting setting,
                                const std::vector<std::string>& expressions) {
  setting.geometry.make_ghosts = setting.geometry.refinement.empty();
  Host host(options, setting.grid, setting.geometry);
  host.set_hierarchy(setting.boxes, setting.levels);
  const int ghosts = setting.geometry.make_ghosts ? 0 : 2;
  host.add("a", rough, {}, ghosts);
  host.add("b", rough, setting.location, ghosts);
  return host.scene.evaluate(expressions);
}

/// A GPU compiles a kernel for each grid and each set of diagnostics, so it takes fewer.
std::vector<int> seeds_for(Backend backend) {
  if (backend == Backend::cuda) return {4, 7};
  return {0, 1, 2, 3, 4, 6, 7, 8, 9, 12, 13, 16, 20, 24};
}

TEST_P(OnBackend, NoDiagnosticChangesAnothersBits) {
  const std::vector<std::string> all{"max(b)",
                                     "argmin(b)",
                                     "integral(b^2*a)",
                                     "rms(ddx(a*b) + ddy(b) + ddz(a), by=z)",
                                     "variance(b, by=y)",
                                     "mean(ddy(a - mean(a, by=y))*random(1))",
                                     "histogram(b, bins=3, min=-1, max=3, density=true)"};
  for (const int seed : seeds_for(GetParam())) {
    const Setting setting = random_setting(seed);
    const std::vector<Values> together = evaluate_on(options(), setting, all);
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Values alone = evaluate_on({.backend = Backend::cpu}, setting, {all[i]})[0];
      EXPECT_EQ(bits(alone), bits(together[i])) << all[i] << ", seed " << seed;
    }
  }
}

TEST_P(OnBackend, MeansOfSquaresAndOfProfilesAgree) {
  const std::vector<std::string> pairs{
      "rms(b)^2",
      "mean(b^2)",
      "rms(a*b, by=x, weight=2 + sin(z))^2",
      "mean((a*b)^2, by=x, weight=2 + sin(z))",
      "variance(b, by=z)",
      "mean(b^2, by=z) - mean(b, by=z)^2",
      "mean(mean(b, by=y), over=y)",
      "mean(b)",
      "mean(mean(a, by=(z, x)), over=(x, z))",
      "mean(a)",
      "mean(mean(a, by=(x, y)), over=x)",
      "mean(a, by=y)",
      "argmax(b) + 0",
      "max(b)",
      "max(histogram(a > 1, bins=2, min=0, max=2, density=true), over=bins)",
      "max(mean(a > 1), mean(a <= 1))"};
  for (const int seed : seeds_for(GetParam())) {
    const std::vector<Values> found = evaluate_on(options(), random_setting(seed), pairs);
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      EXPECT_THAT(found[i], testing::Pointwise(testing::DoubleNear(1e-13), found[i + 1]))
          << pairs[i] << ", seed " << seed;
    }
  }
}

TEST_P(OnBackend, AMedianHasHalfTheVolumeOnEachSide) {
  for (const int seed : seeds_for(GetParam())) {
    const auto found = evaluate_on(
        options(), random_setting(seed),
        {"mean(a < median(a, weight=y), weight=y)", "mean(a <= median(a, weight=y), weight=y)"});
    EXPECT_LT(found[0][0], 0.5) << seed;
    EXPECT_GE(found[1][0], 0.5 - 1e-12) << seed;
  }
}

}  // namespace
}  // namespace onepass::test
