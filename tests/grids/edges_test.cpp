// What derivatives and shifts see at the edges of a grid whose host has no ghost cells.

#include <algorithm>
#include <cmath>

#include "tests/grids/setting.hpp"

namespace onepass::test {
namespace {

using testing::DoubleNear;
using testing::Each;

/// Unit cells along x, holding these values.
struct Row1D {
  Row1D(const Options& options, const Values& values, Geometry geometry, int order = 4)
      : scene(options,
              {.cells = {std::ssize(values), 1, 1},
               .upper = {static_cast<double>(values.size()), 1, 1},
               .order = order},
              {3, 1, 1}) {
    geometry.make_ghosts = true;
    scene.service.set_geometry(geometry);
    scene.add("a", [&](const Index3& cell) { return values[cell[0]]; });
  }
  Scene scene;
};

TEST_P(OnBackend, AWallDifferencesTheWholeExpression) {
  Values signs(16, 1);
  for (std::size_t i = 1; i < signs.size(); i += 2) signs[i] = -1;
  for (const int order : {2, 6}) {
    Row1D row(options(), signs, {.periodic = all_walls}, order);
    EXPECT_EQ(
        bits(row.scene.numbers({"max(abs(ddx(a*a)))", "max(abs(lap(1/a^2)))",
                                "max(abs(shift(a, x=3)))", "max(abs(shift(a, x=3)), where=ix < 13)",
                                "count(isnan(shift(shift(a, x=-2), x=1)))"})),
        bits(Values{0, 0, nan, 1, 2}));
  }
}

TEST_P(OnBackend, OneSidedDifferencesAreExactForQuadraticsAndAmplifyLittleNoise) {
  Dice dice(3);
  for (const int order : {2, 4, 8}) {
    // Irregular cells along x, blocks one cell thick, and an axis shorter than the stencil.
    Values faces{0};
    for (int i = 0; i < 11; ++i) faces.push_back(faces.back() + std::pow(dice.fraction(), 3));
    Host host(options(), {.cells = {11, 37, 3}, .origin = {1, 1, 1}, .order = order},
              {.periodic = all_walls, .faces = {faces}, .make_ghosts = true}, {11, 2, 1});
    const Field line = [](const Point3& p) { return p[0] + 2 * p[1] - p[2]; };
    host.add("u", line);
    host.add("v", line, {Place::centre, Place::upper_face, Place::centre});
    host.scene.add("noise", noise(order));
    const auto found = host.scene.evaluate(
        {"max(abs(ddx(u^2) - 2*u), where=ix == 0 or ix == 10)", "max(abs(ddy(u*v) - 4*u))",
         "max(abs(ddz(ddy(v^2)) + 4))", "max(abs(ddy(ddy(u*v)) - 8))",
         "max(abs(lap(u^2) - 12), where=ix == 0 or ix == 10)",
         "max(abs(shift(v, y=-1.5) - u + 3*dy), where=iy > 0)", "rms(ddy(noise), by=y)*dy",
         "count(isnan(shift(v, y=1.5)))"});
    for (int i = 0; i < 6; ++i) EXPECT_LT(found[i][0], 1e-8) << i << ", order " << order;
    // NumPy's one-sided difference has the weights 3/2, 2 and 1/2, and the noise an rms of 0.577.
    EXPECT_THAT(found[6], Each(testing::Lt(3 * 2.55 * 0.577)));
    EXPECT_EQ(found[7][0], 11 * 3);
  }
}

TEST_P(OnBackend, TheInteriorAndTheWallsAddUpToTheWholeGrid) {
  const Grid grid{.cells = {70, 21, 13}};
  const auto results = [&](Options with, const Index3& cuts, MPI_Comm comm) {
    Host host(with, grid, {.periodic = {{false, false, true}}, .make_ghosts = true}, cuts, comm);
    host.scene.add("a", noise(1));
    host.scene.add("b", noise(2));
    host.service.add_derived_field("d", "ddx(a/(2 + b)) + ddy(a*b) + ddz(b)");
    std::vector<std::vector<std::uint64_t>> all;
    const std::vector<std::string> asked{"sum(#)",
                                         "argmax(#)",
                                         "count(# > 0, by=y)",
                                         "histogram(#, bins=9, min=-99, max=99)",
                                         "max(#, by=(z, x))",
                                         "spectrum(#, along=z)"};
    for (const char* name : {"d", "stored"}) {
      for (std::string text : asked) {
        text.replace(text.find('#'), 1, name);
        host.service.add_diagnostic(name + std::to_string(all.size() % asked.size()), text);
        all.emplace_back();
      }
    }
    const std::vector<View> stored = host.scene.store(noise(3));
    host.service.add_field("stored", stored);
    host.service.store("d", stored);
    host.service.sample({});
    for (std::size_t i = 0; i < asked.size(); ++i) {
      const auto of = [&](const char* name) {
        return bits(host.service.latest_values(name + std::to_string(i)));
      };
      EXPECT_EQ(of("d"), of("stored")) << asked[i];
      if (i + 1 < asked.size()) all[i] = of("d");
    }
    return all;
  };
  EXPECT_EQ(results(options(), {2, 3, 2}, MPI_COMM_WORLD),
            results({.backend = Backend::cpu}, {1, 1, 1}, MPI_COMM_SELF));
}

TEST_P(OnBackend, ReadingPastAnEdgeNeedsPeriodicity) {
  const Values ramp{0, 1, 2, 3, 4, 5, 6, 7};
  for (const char* text : {"min(ddx(a))", "sum(lap(a))", "sum(shift(ix, x=1))"}) {
    EXPECT_THAT([&] { Row1D(options(), ramp, {}).scene.numbers({text}); },
                fails_with("whether that axis is periodic"));
  }
  EXPECT_EQ(Row1D(options(), ramp, {}).scene.numbers({"mean(a + ddy(a))"})[0], 3.5);
  EXPECT_NEAR(Row1D(options(), ramp, {.periodic = all_walls}).scene.numbers({"min(ddx(a))"})[0], 1,
              1e-14);
}

TEST_P(OnBackend, IndicesAndRandomNumbersWrapButCoordinatesGoOn) {
  Host host(options(), {.cells = {6, 4, 1}, .upper = {6, 4, 1}}, {.refinement = {{2, 1, 1}}});
  host.set_hierarchy({{{}, {12, 4, 1}}}, {1});
  const Values found = host.scene.numbers(
      {"integral(ddx(random(1)) + ddy(ix*iy))", "sum(ddy(mean(random(2), by=y)))",
       "max(shift(ix, x=2))", "min(shift(shift(iy, y=-3), y=-6))", "max(shift(x + 0*ix, x=1))"});
  EXPECT_THAT(found, testing::Pointwise(DoubleNear(1e-13), Values{0, 0, 11, 0, 6.25}));
}

TEST_P(OnBackend, AFaceThatTheHostGaveIsUsedOnAPeriodicAxis) {
  for (const Place place : {Place::lower_face, Place::upper_face}) {
    Host host(options(), {.cells = {3, 3, 1}, .upper = {3, 3, 1}, .order = 2},
              {.periodic = all_periodic, .make_ghosts = true}, {2, 3, 1});
    host.add("u", [](const Point3& p) { return p[0] == 3   ? 8 * p[1]
                                               : p[0] == 0 ? -1
                                                           : 0; },
             {place, Place::centre, Place::centre});
    EXPECT_EQ(host.scene.numbers({"max(u)", "min(u)", "max(ddy(u))", "max(shift(u, x=1.5))",
                                  "min(shift(u, x=-1.5), where=ix == 0)"}),
              (Values{20, -1, 8, 20, 0}));
  }
}

TEST(Ghosts, AreMadeForManyBlocks) {
  const Grid grid{.cells = {32, 32, 16}, .order = 2};
  const auto result = [&](const Index3& cuts) {
    Scene scene({.backend = Backend::cpu}, grid, cuts);
    scene.service.set_geometry({.periodic = {{true, false, true}}, .make_ghosts = true});
    scene.add("a", noise(1));
    return scene.numbers({"rms(lap(a))"});
  };
  EXPECT_EQ(result({16, 16, 8}), result({1, 1, 1}));
}

}  // namespace
}  // namespace onepass::test
