// Volumes, derivatives and divergences on real grids, against their closed forms.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/grids/host.hpp"

namespace onepass::test {
namespace {

using std::numbers::pi;
using testing::DoubleNear;
using testing::Each;

constexpr Location x_faces{Place::lower_face, Place::centre, Place::centre};
constexpr Location y_faces{Place::centre, Place::upper_face, Place::centre};
constexpr Location z_faces{Place::centre, Place::centre, Place::lower_face};

TEST_P(OnBackend, ShellsAndWedgesHaveTheirVolumes) {
  const Grid grid{.cells = {17, 9, 5}, .lower = {0, 0.3, 0}, .upper = {1, 2, 1.5}};
  Geometry geometry{
      .periodic = all_walls, .faces = {crowded(17, 1, 3)}, .coordinates = Coordinates::spherical};
  const std::vector<std::string> asked{"integral(1)", "sum(dV)", "mean(1)",
                                       "integral(1, where=ix == 0)", "mean(1/dV)"};
  const double first = geometry.faces[0][1];
  const double solid_angle = (std::cos(0.3) - std::cos(2.0)) * 1.5;
  const double shell = 26.0 / 3 * solid_angle;
  const auto near = testing::Truly([](const std::tuple<double, double>& pair) {
    return std::abs(get<0>(pair) / get<1>(pair) - 1) < 1e-14;
  });
  EXPECT_THAT(
      Host(options(), grid, geometry).scene.numbers(asked),
      testing::Pointwise(near, Values{shell, shell, 1,
                                      (first * first * first - 1) / 3 * solid_angle, 765 / shell}));
  geometry.coordinates = Coordinates::cylindrical;
  const double wedge = 4 * 1.7 * 1.5;
  EXPECT_THAT(Host(options(), grid, geometry).scene.numbers(asked),
              testing::Pointwise(
                  near, Values{wedge, wedge, 1, (first * first - 1) / 2 * 1.7 * 1.5, 765 / wedge}));
  const Grid ball{.cells = {8, 6, 4}, .upper = {2, pi, 2 * pi}};
  Host sphere(options(), ball,
              {.periodic = {{false, false, true}}, .coordinates = Coordinates::spherical});
  EXPECT_NEAR(sphere.scene.numbers({"integral(1)"})[0], 32 * pi / 3, 1e-13);
}

TEST_P(OnBackend, AHostsOwnVolumeWeighsIntegralsAndMeans) {
  Host host(options(), {.cells = {4, 4, 3}}, {.volume = "dV*jacobian"});
  host.add("jacobian", [](const Point3& p) { return p[0] < 0.5 ? 1 : 3; });
  EXPECT_THAT(host.scene.numbers({"integral(1)", "mean(x < 0.5)", "sum(dV)", "count(x < 0.5)",
                                  "mean(x < 0.5, weight=1/jacobian)"}),
              testing::Pointwise(DoubleNear(1e-15), Values{2, 0.25, 2, 24, 0.5}));
}

TEST_P(OnBackend, DerivativesConvergeOnStretchedAxesAndAtWalls) {
  for (const int order : {2, 4}) {
    std::vector<Values> errors;
    for (const int n : {48, 96}) {
      Host host(options(), {.cells = {5, n, 3}, .order = order},
                {.periodic = {{true, false, true}},
                 .faces = {Values{}, crowded(n, -1, 1)},
                 .make_ghosts = true});
      host.add("u", [](const Point3& p) { return std::sin(2 * p[1] + 1); });
      host.add("line", [](const Point3& p) { return 3 * p[1] + 1; });
      errors.push_back(host.scene.numbers(
          {"max(abs(ddy(u) - 2*cos(2*y + 1)), where=abs(y) < 0.9)",
           "max(abs(lap(u) + 4*u), where=abs(y) < 0.9)", "max(abs(ddy(u) - 2*cos(2*y + 1)))",
           "max(abs(lap(u) + 4*u))", "max(abs(ddy(line) - 3) + abs(lap(line)))"}));
    }
    const auto rate = [&](int i) { return std::log2(errors[0][i] / errors[1][i]); };
    EXPECT_NEAR(rate(0), order, 0.3);
    EXPECT_NEAR(rate(1), order, 0.3);
    // At a wall, the order is at most three.
    EXPECT_GT(rate(2), std::min(order, 3) - 0.3) << order;
    EXPECT_GT(rate(3), std::min(order, 3) - 1.3) << order;
    EXPECT_LT(errors[1][4], 1e-9);
  }
}

TEST_P(OnBackend, MadeGhostsWrapLikeAHostsOwn) {
  const Grid grid{.cells = {37, 10, 3}, .order = 8};
  const Function wrapping = [&](Index3 cell) {
    for (int axis = 0; axis < 3; ++axis)
      cell[axis] = (cell[axis] + 3 * grid.cells[axis]) % grid.cells[axis];
    return static_cast<float>(noise(1)(cell));
  };
  const auto results = [&](bool made) {
    Scene scene(options(), grid);
    scene.service.set_geometry({.periodic = all_periodic, .make_ghosts = made});
    const Storage storage{.type = Type::float32, .ghosts = made ? 0 : 5, .fill_ghosts = true};
    scene.add("a", noise(2), storage);
    scene.service.add_field("b", scene.store(wrapping, storage),
                            {Place::upper_face, Place::lower_face, Place::centre});
    scene.service.set_field("a", scene.store(wrapping, storage));
    std::vector<std::vector<std::uint64_t>> all;
    for (const Values& values :
         scene.evaluate({"rms(ddx(ddy(a)) + lap(a))", "max(ddz(b), by=x)", "sum(b^2)", "sum(a)",
                         "rms(ddy(a - mean(a, by=y)), by=y)"})) {
      all.push_back(bits(values));
    }
    const auto out = scene.store(noise(3));
    scene.service.store("shift(a, x=5)", out);
    scene.service.set_field("a",
                            scene.store([&](const Index3& c) { return 2 * wrapping(c); }, storage));
    scene.service.sample({.step = 2});
    all.push_back(bits(scene.service.latest_values("d0")));
    return all;
  };
  const auto made = results(true);
  EXPECT_EQ(made, results(false));
  EXPECT_NE(made.front(), made.back());
}

TEST_P(OnBackend, ASolenoidalFaceFieldHasNoDivergence) {
  const Values xs = crowded(12, 0, 2);
  const Values ys = crowded(9, -1, 1);
  Host host(options(), {.cells = {12, 9, 6}}, {.periodic = all_walls, .faces = {xs, ys}});
  const auto psi = [](double x, double y, double z) { return std::sin(3 * x + z) * std::exp(y); };
  const auto around = [](const Values& faces, double centre) {
    return std::ranges::upper_bound(faces, centre) - 1;
  };
  host.add(
      "u",
      [&](const Point3& p) {
        const auto y = around(ys, p[1]);
        return (psi(p[0], y[1], p[2]) - psi(p[0], y[0], p[2])) / (y[1] - y[0]);
      },
      x_faces);
  host.add(
      "v",
      [&](const Point3& p) {
        const auto x = around(xs, p[0]);
        return (psi(x[0], p[1], p[2]) - psi(x[1], p[1], p[2])) / (x[1] - x[0]);
      },
      y_faces);
  host.add(
      "w", [](const Point3& p) { return p[0] * p[1]; }, z_faces);
  const Values found =
      host.scene.numbers({"max(abs(ddx(u) + ddy(v) + ddz(w)))", "max(abs(ddx(u)))"});
  EXPECT_LT(found[0], 1e-12);
  EXPECT_GT(found[1], 5);
  EXPECT_THAT(host.service.plan().ghosts, Each(0));
}

TEST_P(OnBackend, ValuesOnFacesMeetWhereTheRulesSay) {
  Host host(options(), {.cells = {2, 2, 3}, .upper = {4, 2, 3}}, {});
  host.add(
      "b", [](const Point3& p) { return p[0]; }, x_faces);  // 0, 2, 4
  host.add("one", [](const Point3&) { return 1; });
  host.service.add_parameter("gain", 1);
  const std::vector<std::pair<std::string, double>> cases{{"mean(b^2)", 6},
                                                          {"mean(centre(b)^2)", 5},
                                                          {"mean(b*x)", 6},
                                                          {"mean(b*sqrt(x^2)*gain*mean(one))", 6},
                                                          {"mean(b*one*b)", 5},
                                                          {"mean(b*b*dx)", 12},
                                                          {"mean(b*dx*b)", 10},
                                                          {"mean(b*mean(one, by=y)*b)", 6},
                                                          {"mean(b*mean(one, by=x)*b)", 5},
                                                          {"max(b)", 4},
                                                          {"min(b)", 0},
                                                          {"max(b, where=x < 2)", 2},
                                                          {"argmax(b)", 4},
                                                          {"rms(b)", std::sqrt(6.0)},
                                                          {"variance(b)", 2},
                                                          {"kurtosis(b)", 2},
                                                          {"variance(b, by=x)", 1},
                                                          {"mean(b > 3.5)", 0},
                                                          {"mean(if(gain > 0, b, 0)^2)", 6},
                                                          {"mean(shift(b, x=-0.5))", 1},
                                                          {"max(shift(b, x=0.5)*x)", 12},
                                                          {"mean(shift(x, x=0.5))", 3},
                                                          {"mean(ddx(b^2))", 4},
                                                          {"probe(b, x=3, y=0, z=0)", 3}};
  std::vector<std::string> expressions;
  expressions.reserve(cases.size());
  for (const auto& entry : cases) expressions.push_back(entry.first);
  const Values found = host.scene.numbers(expressions);
  for (std::size_t i = 0; i < cases.size(); ++i)
    EXPECT_EQ(found[i], cases[i].second) << cases[i].first;
}

TEST_P(OnBackend, AProfileUnderADerivativeTakesTheGhostPlanes) {
  const Grid grid{.cells = {6, 12, 4}};
  const Field shear = [](const Point3& p) { return std::exp(2 * p[1]) + p[0] * p[1]; };
  const std::array walls{true, false, true};
  const Values faces = crowded(12, 0, 1);
  for (const Geometry& geometry :
       {Geometry{}, Geometry{.periodic = walls, .faces = {crowded(6, 0, 1), faces}},
        Geometry{.periodic = walls, .faces = {Values{}, faces}, .make_ghosts = true}}) {
    Host host(options(), grid, geometry);
    host.add("u", shear, {}, geometry.make_ghosts ? 0 : 4);
    host.service.add_derived_field("U", "mean(u, by=y)");
    host.service.add_constant("past_the_wall", geometry.make_ghosts ? "3" : "0");
    for (const Values& values : host.scene.evaluate(
             {"mean(ddy(u - U), by=y)", "mean(ddy(ddy(2*U)) - 2*ddy(ddy(u)), by=y)/100",
              "mean(if(iy < past_the_wall, 0, shift(variance(u, by=y) - (u - U)^2, y=-3)), "
              "by=y)"})) {
      EXPECT_THAT(values, Each(DoubleNear(0, 1e-12)));
    }
  }
}

TEST_P(OnBackend, APeriodicProfileWhoseFieldsLackGhostsWraps) {
  Scene scene(options(), {.cells = {3, 4, 3}, .upper = {3, 4, 3}, .order = 2});
  const Function plane = [](const Index3& cell) { return static_cast<double>(cell[1]); };
  scene.add("bare", plane);
  scene.add("u", plane, {.ghosts = 1, .fill_ghosts = true});
  const auto found =
      scene.evaluate({"mean(ddy(mean(bare, by=y)), by=y)", "mean(ddy(mean(u, by=y)), by=y)",
                      "mean(ddy(mean(ddy(u^2), by=y)), by=y)"});
  EXPECT_EQ(found, (std::vector<Values>{{-1, 1, 1, -1}, {1, 1, 1, 1}, {-2, 2, 2, -2}}));
}

}  // namespace
}  // namespace onepass::test
