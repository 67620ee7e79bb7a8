// What a grid means where its host says little: angles, finer levels, faces and missing cells.

#include <cmath>
#include <numbers>

#include "tests/grids/host.hpp"

namespace onepass::test {
namespace {

Values numbers_on(const Grid& grid, const Geometry& geometry,
                  const std::vector<std::string>& expressions) {
  return Host({.backend = Backend::cpu}, grid, geometry).scene.numbers(expressions);
}

TEST(Angles, SpanTheirRangeUnlessGiven) {
  using std::numbers::pi;
  const auto volume = [](const Grid& grid, Coordinates coordinates) {
    return numbers_on(grid, {.periodic = all_walls, .coordinates = coordinates},
                      {"integral(1)"})[0];
  };
  EXPECT_NEAR(volume({.cells = {8, 1, 1}}, Coordinates::spherical), 4 * pi / 3, 1e-14);
  EXPECT_NEAR(
      volume({.lower = Corner::lengths(1), .upper = Corner::lengths(3)}, Coordinates::cylindrical),
      16 * pi, 1e-13);
  EXPECT_NEAR(volume({.lower = {0, pi / 2, -pi}}, Coordinates::spherical), 2 * pi / 3, 1e-14);
  EXPECT_NEAR(volume({.upper = {1, 1, 1}}, Coordinates::cylindrical), 0.5, 1e-15);
  EXPECT_THAT(
      [&] {
        volume({.upper = {1, 360, 1}}, Coordinates::cylindrical);
      },
      fails_with("degrees"));
  EXPECT_THAT(
      [&] {
        volume({.upper = {1, 180, 1}}, Coordinates::spherical);
      },
      fails_with("degrees"));
  EXPECT_THAT(
      [&] {
        volume({.lower = {0, 2, 0}}, Coordinates::cartesian);
      },
      fails_with("must be finite and above lower"));
}

TEST(FinerFaces, ComeFromAFunctionOrAListAndHaveNoDefault) {
  const auto first_fine_cell = [](Geometry geometry, int level = 1) {
    geometry.periodic = all_walls;
    geometry.refinement = {{2, 1, 1}};
    Host host({.backend = Backend::cpu}, {.cells = {2, 1, 1}}, geometry);
    host.set_hierarchy({{{}, {2, 1, 1}}, {{1 << level, 0, 0}, {1 << level, 1, 1}}}, {0, level});
    return host.scene.numbers({"probe(dx, x=0.26)", "probe(x, x=0.26)", "probe(ix, x=0.6)"});
  };
  const Values coarse{0, 0.25, 1};
  const Values fine{0, 0.0625, 0.25, 0.5625, 1};
  EXPECT_EQ(first_fine_cell({.face_at = {stretching("s^p", {{"p", "2"}})}}),
            (Values{0.3125, 0.40625, 3}));
  EXPECT_EQ(first_fine_cell({.faces = {coarse}, .finer_faces = {{{fine}}}}),
            (Values{0.3125, 0.40625, 3}));
  EXPECT_EQ(first_fine_cell({.faces = {coarse}, .equal_finer_faces = true}),
            (Values{0.375, 0.4375, 2}));
  EXPECT_EQ(first_fine_cell({.face_at = {stretching("s^2")}, .centre_at = {stretching("s^2")}}),
            (Values{0.3125, 0.390625, 3}));
  EXPECT_THAT([&] { first_fine_cell({.faces = {coarse}}); }, fails_with("finer levels' faces"));
  EXPECT_THAT(
      [&] {
        first_fine_cell({.centres = {Values{0.1, 0.7}}, .face_at = {stretching("s^2")}});
      },
      fails_with("finer levels' centres"));
  EXPECT_THAT([&] { first_fine_cell({.faces = {coarse}, .finer_faces = {{{fine}}}}, 2); },
              fails_with("end at level 1"));
  EXPECT_THAT(
      [&] {
        first_fine_cell({.faces = {coarse}, .finer_faces = {{{{0, 0.25, 0.5, 0.75, 1}}}}});
      },
      fails_with("level 0 has that face at 0.25"));
  EXPECT_THAT([&] { first_fine_cell({.face_at = {stretching("s + sin(2*pi*s)")}}); },
              fails_with("must rise"));
  EXPECT_THAT([] { stretching("x*s"); }, fails_with("'x' is not known here"));
}

TEST(Faces, ThatAreEquallySpacedToRoundOffAreUniform) {
  Values tenths{0};
  for (int i = 0; i < 10; ++i) tenths.push_back(tenths.back() + 0.1);
  const auto power = [&] {
    return numbers_on({.cells = {10, 1, 1}}, {.periodic = all_periodic, .faces = {tenths}},
                      {"spectrum(3 + 0*x)"})[0];
  };
  EXPECT_NEAR(power(), 9, 1e-14);
  tenths[5] += 1e-9;
  EXPECT_THAT(power, fails_with("stretched"));
}

TEST_P(OnBackend, UnequalCellsWeighByVolume) {
  Host host(options(), {.cells = {3, 1, 1}},
            {.periodic = all_walls, .faces = {Values{0, 0.05, 0.1, 1}}}, {3, 1, 1});
  host.add("a", [](const Point3& p) { return p[0] > 0.1 ? 1 : 0; });
  const auto found =
      host.scene.evaluate({"median(a)", "mean(mean(a, by=x), over=x)",
                           "histogram(a, bins=2, min=0, max=2, density=true)", "quantile(x, 0.1)",
                           "median(a, weight=1/dV)", "median(a, weight=x - 0.5)"});
  EXPECT_EQ(found[0][0], 1);
  EXPECT_NEAR(found[1][0], 0.9, 1e-15);
  EXPECT_THAT(found[2], testing::Pointwise(testing::DoubleNear(1e-15), Values{0.1, 0.9, 0, 0, 0}));
  EXPECT_NEAR(found[3][0], 0.075, 1e-15);
  EXPECT_EQ(found[4][0], 0);
  EXPECT_TRUE(std::isnan(found[5][0]));
}

TEST_P(OnBackend, AnExtremeOnFacesHasThatFacesIndexAndPosition) {
  Host host(options(), {.cells = {4, 2, 1}, .upper = {4, 2, 1}}, {});
  host.add("b", [](const Point3& p) { return p[0] == 2                ? 1
                                             : p[0] == 4 && p[1] == 2 ? -1
                                                                      : 0; },
           {Place::lower_face, Place::upper_face, Place::centre});
  EXPECT_EQ(host.scene.evaluate({"argmax(b)", "argmin(b)", "argmax(b, where=ix == 2 and iy == 1)"}),
            (std::vector<Values>{
                {1, 2, 0, 0, 2, 0, 0.5}, {-1, 4, 2, 0, 4, 2, 0.5}, {1, 2, 1, 0, 2, 1, 0.5}}));
}

TEST_P(OnBackend, MissingCellsCountForNothingInWhatReadsThem) {
  Host host(options(), {.cells = {6, 1, 1}, .upper = {6, 1, 1}, .order = 2},
            {.periodic = all_walls, .make_ghosts = true}, {2, 1, 1});
  const Values land{1, 2, 3, -999.9, 5, 6};
  host.scene.add("a", [&](const Index3& c) { return land[c[0]]; }, {.type = Type::float32});
  host.scene.add("b", [](const Index3& c) { return c[0] == 0 ? nan : 1; });
  host.scene.add("spoilt", [](const Index3& c) { return c[0] == 0 ? nan : 7; });
  host.service.set_fill_value("a", -999.9);
  host.service.set_fill_value("b", nan);
  host.service.set_fill_value("spoilt", 7);
  const std::vector<View> out = host.scene.store(noise(1));
  host.service.add_field("out", out);
  host.service.add_diagnostic("holes", "count(isnan(out))");
  const Values found = host.scene.numbers(
      {"mean(a)", "min(a)", "sum(a*b)", "integral(1)", "sum(ddx(a), where=ix != 3)", "median(a)",
       "sum(1, where=a < 9)", "sum(histogram(x, a, bins=1, min=-1000, max=9), over=bins)",
       "variance(a*0 + b)", "sum(spoilt)"});
  EXPECT_EQ(bits(found), bits(Values{3.4, 1, 16, 6, 2, 3, 5, 5, 0, nan}));
  host.service.store("a + b", out);
  host.service.sample({.step = 2});
  EXPECT_EQ(host.service.latest("holes"), 2);
}

TEST_P(OnBackend, MissingCellsHaveNoVolumeInAReductionOverPlanes) {
  Scene scene(options(), {.cells = {2, 3, 1}}, {1, 3, 1});
  const Values land{0, 0, 6, -1, -1, -1};
  scene.add("a", [&](const Index3& c) { return land[c[0] + 2 * c[1]]; });
  scene.service.set_fill_value("a", -1);
  scene.service.add_derived_field("A", "mean(a, by=y)");
  EXPECT_THAT(scene.numbers({"mean(a)", "mean(A, over=y)", "max(A, over=y)", "min(1 - A, over=y)",
                             "sum(A, over=y)", "max(mean(mean(a, by=(y, x)), over=x), over=y)"}),
              testing::Pointwise(testing::DoubleNear(1e-15), Values{2, 2, 6, -5, 6, 6}));
}

TEST_P(OnBackend, ARefinedGridOfOneLevelHasTheMedianOfEqualCells) {
  Host host(options(), {.cells = {4, 1, 1}}, {.refinement = {{2, 1, 1}}});
  host.set_hierarchy({{{}, {4, 1, 1}}}, {0});
  EXPECT_EQ(host.scene.numbers({"median(ix)"})[0], 1.5);
}

TEST(Histograms, CannotBeReducedOverCellsByMistake) {
  const auto value = [](const std::string& text) {
    Scene scene({.backend = Backend::cpu}, {.cells = {10, 1, 1}}, {1, 1, 1});
    scene.service.add_derived_field("h", "histogram(1 + 0*x, bins=2, min=0, max=2)");
    return scene.numbers({text})[0];
  };
  for (const char* text :
       {"sum(h)", "max(h)", "mean(2*h/10)", "median(h + h)", "integral(-h, by=x)"})
    EXPECT_THAT([&] { value(text); }, fails_with("over=bins")) << text;
  EXPECT_EQ(value("sum(h, over=bins)"), 10);
  EXPECT_EQ(value("sum(1/h)"), 1);
}

}  // namespace
}  // namespace onepass::test
