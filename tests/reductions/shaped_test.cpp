// Results that are more than one number, or come from one cell: histograms, profiles and probes.

#include <fmt/core.h>

#include <cmath>

#include "tests/support/reference.hpp"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

namespace reference = detail::reference;
using testing::ElementsAre;

TEST_P(OnBackend, HistogramsCountValuesOnAndBesideEveryEdge) {
  struct Range {
    int bins;
    double low, high;
    bool log;
  };
  const std::vector<Range> ranges{{10, 0, 1, false},     {37, -0.3, 2.9, false},
                                  {1, 1, 2, false},      {12, 1e-6, 1e6, true},
                                  {20000, -1, 1, false}, {50, 1e9, 1e9 + 1e-4, false}};
  const Grid grid{.cells = {41, 40, 39}};
  Scene scene(options(), grid);
  std::vector<std::string> expressions;
  std::vector<Values> expected;
  for (const Range& range : ranges) {
    Values edges;
    for (int i = 0; i < range.bins; ++i) {
      edges.push_back(range.log ? std::pow(10.0, i - 6)
                                : i * ((range.high - range.low) / range.bins) + range.low);
    }
    edges.push_back(range.high);
    Values samples{inf, -inf, nan, 0.5 * (edges[0] + edges[1])};
    for (const double edge : edges) {
      samples.insert(samples.end(), {edge, std::nextafter(edge, inf), std::nextafter(edge, -inf)});
    }
    const Function field = [samples](const Index3& c) {
      return samples[(c[0] + 41 * (c[1] + 40 * c[2])) % samples.size()];
    };
    const std::string name = "a" + std::to_string(expected.size());
    scene.add(name, field);
    expressions.push_back(fmt::format("histogram({}, bins={}, min={}, max={}, log={})", name,
                                      range.bins, range.low, range.high, range.log));
    expected.push_back(reference::histogram(tabulate(grid, field), edges));
  }
  // Two more that share a group, and its counts, with the first.
  expressions.insert(expressions.end(),
                     {"count(isnan(a0))", "histogram(a0, bins=2, min=0, max=1, where=isnan(a0))"});
  expected.insert(expected.end(), {{expected[0].back()}, {0, 0, 0, 0, expected[0].back()}});
  EXPECT_EQ(scene.evaluate(expressions), expected);
}

TEST_P(OnBackend, ProfilesEqualTheirPlanesTakenAlone) {
  const Grid grid{.cells = {70, 19, 11}};
  for (const Order order : {Order::x_fastest, Order::z_fastest}) {
    Scene scene(options(), grid, {2, 1, 2});
    Scene planes({.backend = Backend::cpu}, grid, {1, 1, 1}, MPI_COMM_SELF);
    const Storage storage{.order = order, .ghosts = 2, .fill_ghosts = true};
    scene.add("a", noise(5), storage);
    planes.add("a", noise(5), storage);
    std::vector<std::string> profiles;
    std::vector<std::string> singles;
    for (int axis = 0; axis < 3; ++axis) {
      for (const char* call :
           {"mean(a", "max(a", "count(a > 0", "stddev(a", "sum(ddx(a) + ddz(a)"}) {
        profiles.push_back(fmt::format("{}, by={})", call, "xyz"[axis]));
        for (int plane = 0; plane < grid.cells[axis]; ++plane) {
          singles.push_back(fmt::format("{}, where=i{} == {})", call, "xyz"[axis], plane));
        }
      }
    }
    Values all;
    for (const Values& values : scene.evaluate(profiles))
      all.insert(all.end(), values.begin(), values.end());
    EXPECT_EQ(bits(all), bits(planes.numbers(singles)));
  }
}

TEST_P(OnBackend, ProfilesCombineAndFeedLaterPasses) {
  Scene scene(options(), {.cells = {4, 3, 5}, .upper = {4, 3, 5}, .order = 2});
  scene.add("u", [](const Index3& c) { return static_cast<double>(c[0] + 10 * c[1]); });
  const auto results = scene.evaluate(
      {"mean(u*u, by=y) - mean(u, by=y)^2", "max(abs(u - mean(u, by=y)))",
       "mean(u, by=y) - mean(u)", "sum(abs(mean(u, by=x) + mean(u, by=y) - mean(u) - u))",
       "min(u, by=y, where=iy != 1)", "mean(ddy(mean(u, by=y)), by=y)"});
  EXPECT_THAT(results[0], ElementsAre(1.25, 1.25, 1.25));
  EXPECT_THAT(results[1], ElementsAre(1.5));
  EXPECT_THAT(results[2], ElementsAre(-10, 0, 10));
  EXPECT_THAT(results[3], ElementsAre(0));
  EXPECT_EQ(bits(results[4]), bits(Values{0, nan, 20}));
  EXPECT_THAT(results[5], ElementsAre(-5, 10, -5));  // A profile is periodic.
}

TEST_P(OnBackend, AProbeOnAFaceTakesTheUpperCell) {
  Scene scene(options(), {.cells = {10, 10, 6}, .origin = {-4, 7, 100}});
  scene.add("a",
            [](const Index3& c) {
              return static_cast<double>(c[0] + 4 + 10 * (c[1] - 7) + 100 * (c[2] - 100));
            },
            {.ghosts = 2, .fill_ghosts = true});
  const Values results =
      scene.numbers({"probe(a, x=0.5, y=0.5, z=1/3)", "probe(a, x=0, y=0, z=0)",
                     "probe(a, x=1, y=1, z=1)", "probe(a, x=0.3, y=0.69, z=0.1)",
                     "probe(ix, x=0.7, y=0, z=0)", "probe(ddy(a), x=0.5, y=0.5, z=0.5)"});
  EXPECT_THAT(results, ElementsAre(255, 0, 599, 63, 7, testing::DoubleNear(100, 1e-12)));
}

}  // namespace
}  // namespace onepass::test
