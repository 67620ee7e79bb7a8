// Vectors and keyed results on blocks, ranks and levels.

#include <cmath>

#include "tests/grids/host.hpp"

namespace onepass::test {
namespace {

using testing::DoubleNear;
using testing::Each;

/// A rigid rotation about the axis, with an outflow that is proportional to the radius.
TEST_P(OnBackend, ARefinedCylinderHasTheGradientOfItsFlow) {
  Host host(
      options(), {.cells = {8, 6, 4}, .lower = {1, 0, 0}, .upper = {2, 1, 1}},
      {.periodic = all_walls, .coordinates = Coordinates::cylindrical, .refinement = {{2, 2, 2}}});
  host.set_hierarchy({{{}, {4, 6, 4}}, {{4, 0, 0}, {4, 6, 4}}, {{4, 2, 2}, {8, 6, 4}}}, {0, 0, 1});
  host.add(
      "u", [](const Point3& p) { return 3 * p[0]; }, {}, 4);
  host.add(
      "v", [](const Point3& p) { return 5 * p[0]; }, {}, 4);
  host.service.add_derived_field("U", "[u, v, 0]");
  const std::vector<Values> errors = host.scene.evaluate(
      {"max(abs(grad(U) - [[3, -5, 0], [5, 3, 0], [0, 0, 0]]))", "max(abs(curl(U) - [0, 0, 10]))",
       "max(abs(lap(U)))", "mean(div(U), by=x) - 6", "ddx(min(floor(8*x)/8 + 0*u, by=x)) - 1",
       "integral(u/x, along=z) - 3"});
  EXPECT_EQ(errors[0].size(), 9);
  EXPECT_EQ(errors[5].size(), 48);
  for (const Values& error : errors) EXPECT_THAT(error, Each(DoubleNear(0, 1e-11)));
}

TEST_P(OnBackend, FunctionsOfResultsHaveTheSameBitsOnAnyBlocks) {
  const auto run = [&](const Index3& cuts, MPI_Comm comm) {
    Host host(options(), {.cells = {40, 31, 6}},
              {.periodic = {{true, false, true}},
               .faces = {{{}, crowded(31, 0, 1)}},
               .make_ghosts = true},
              cuts, comm);
    host.add("a", [](const Point3& p) { return std::sin(9 * p[0] * p[1]) + p[1] * p[2]; });
    host.service.add_derived_field("M", "mean([a, a^2], by=(y, x))");
    std::vector<std::vector<std::uint64_t>> all;
    for (const Values& values : host.scene.evaluate(
             {"y*lap(M)", "cumsum(M, over=y)", "crossing(M, 0.5, over=y)",
              "rms(a - interp(M, x=idxmax(M, over=x)))", "max(a*cumsum(M, over=x), by=z)",
              "sum(a, by=(x, z, y))", "histogram([a, x], edges=[-1, 0.1, 0.2, 3], by=(z, y))",
              "k*spectrum([a, x], along=x, by=y)"})) {
      EXPECT_THAT(values, testing::Contains(testing::Gt(0)));
      all.push_back(bits(values));
    }
    return all;
  };
  EXPECT_EQ(run({2, 3, 2}, MPI_COMM_WORLD), run({1, 1, 1}, MPI_COMM_SELF));
}

}  // namespace
}  // namespace onepass::test
