// Geometries, blocks and views that cannot be right.

#include "tests/grids/host.hpp"

namespace onepass::test {
namespace {

const Grid small_grid{.cells = {2, 4, 4}};

TEST(Grids, AGeometryThatDoesNotFitIsRefusedAtOnce) {
  const auto expect = [](const Geometry& geometry, const std::string& cause,
                         const Grid& grid = small_grid) {
    Service service(MPI_COMM_SELF, grid);
    EXPECT_THAT([&] { service.set_geometry(geometry); }, fails_with(cause));
  };
  expect({all_walls, {Values{0, 1}}}, "along x, 2 cells need 3 faces, not 2");
  expect({all_walls, {Values{0, 1, 1}}}, "rise, but face 1 is 1 and face 2 is 1");
  expect({all_walls, {Values{0, nan, 1}}}, "must be finite and rise");
  expect({all_walls, {Values{0, 1, inf}}}, "must be finite and rise");
  expect({.faces = {Values{0, 1, 3}}}, "must say which axes are periodic");
  expect({.centres = {Values{0.2}}}, "2 cells need 2 centres, not 1");
  expect({.centres = {Values{0.2, 0.4}}}, "centre 1 is 0.4, which is not between its faces");
  expect({all_walls, {Values{-1, 0, 1}}, {}, Coordinates::cylindrical}, "the radius is negative");
  expect({all_walls, {}, {}, Coordinates::spherical}, "theta must lie from 0 to pi",
         {.upper = {1, 180, 1}});
  expect({.refinement = {{2, 0, 2}}}, "along y, a refinement ratio must be at least 1");
  expect({.refinement = {{2, 2, 2}}, .make_ghosts = true}, "whole grid of one level");
}

TEST(Grids, AnExpressionInTheWrongPlaceIsRefused) {
  const auto expect = [](const char* diagnostic, const std::string& cause,
                         const Geometry& geometry = {}) {
    Service service(MPI_COMM_SELF, small_grid);
    service.set_geometry(geometry);
    service.add_field("p");
    service.add_field("u", std::span<const View>(),
                      {Place::lower_face, Place::centre, Place::centre});
    service.add_diagnostic("d", diagnostic);
    EXPECT_THAT([&] { (void)service.plan(); }, fails_with(cause));
  };
  expect("sum(shift(p, x=0.5))", "does not lie on x faces");
  expect("sum(shift(u, y=-0.5))", "does not lie on y faces");
  expect("sum(shift(p, x=0.3))", "whole or half number");
  expect("sum(shift(p, x=t))", "must be a constant");
  expect("sum(shift(shift(p, x=32), x=1))", "reach past 32");
  expect("sum(lap([p, p]))", "3 components along each index",
         {.periodic = all_walls, .coordinates = Coordinates::cylindrical});
  expect("sum(p)", "volume: unknown name 'J'", {.volume = "dV*J"});
  expect("sum(p)", "volume: it cannot use reductions", {.volume = "dV/mean(p)"});
  expect("dx", "varies from cell to cell", {all_walls, {Values{0, 1, 3}}});
}

TEST(Grids, AUsersOwnNamesHideTheNewOnes) {
  Service service(MPI_COMM_SELF, small_grid);
  service.add_constant("dV", "7");
  service.add_parameter("level", 2);
  service.add_diagnostic("d", "dV + level + integral(1)");
  service.sample({});
  EXPECT_EQ(service.latest("d"), 10);
}

TEST_P(OnBackend, BlocksThatDoNotNestAreRefusedOnEveryRank) {
  const Box whole{{}, small_grid.cells};
  const auto expect = [&](const std::vector<Box>& boxes, const std::vector<int>& levels,
                          const std::string& cause,
                          const Geometry& geometry = {.refinement = {{2, 2, 2}}}) {
    Host host(options(), small_grid, geometry);
    host.set_hierarchy(boxes, levels);
    host.service.add_diagnostic("d", "argmax(x)");
    EXPECT_THAT([&] { host.service.start(); }, fails_with(cause));
  };
  expect({whole, {{0, 1, 0}, {2, 2, 2}}}, {0, 1}, "does not align with the cells of level 0");
  expect({whole, {{}, {2, 2, 2}}}, {0, 2},
         "does not align with the cells of block [0:2, 0:4, 0:4] on level 0");
  expect({whole, {{}, {2, 2, 4}}, {{0, 0, 2}, {2, 2, 2}}}, {0, 1, 1}, "overlaps");
  expect({whole, {{}, {6, 2, 2}}}, {0, 1}, "is not inside the grid [0:4, 0:8, 0:8]");
  expect({{{}, {1, 4, 4}}, {{2, 0, 0}, {2, 8, 6}}}, {0, 1}, "cover 28 of the grid's 32 cells");
  expect({whole, {{}, {2, 2, 2}}}, {0, 1}, "declares no refinement", {});
  expect({whole}, {-1}, "level must be from 0 to 63");
  expect({whole, {{}, {2, 2, 2}}}, {0, 20}, "argmin and argmax need");
  expect({whole, {{}, {2, 2, 2}}}, {0, 60}, "over 2^48 cells");
}

TEST_P(OnBackend, AViewThatMissesAFaceIsRefused) {
  const auto expect = [](Place place, const Geometry& geometry, const char* diagnostic,
                         const std::string& cause) {
    Host host(options(), small_grid, geometry, {1, 1, 1});
    host.add(
        "v", [](const Point3&) { return 1; }, {Place::centre, place, Place::centre}, 0,
        cause.starts_with("need"));
    host.service.add_diagnostic("d", diagnostic);
    EXPECT_THAT([&] { host.service.start(); }, fails_with(cause));
  };
  expect(Place::lower_face, {}, "sum(v)", "misses the upper y face of its last cells");
  expect(Place::upper_face, {}, "sum(v)", "misses the lower y face of its first cells");
  expect(Place::lower_face, {.periodic = all_walls, .make_ghosts = true}, "sum(v)",
         "which is a wall's");
  expect(Place::upper_face, {.periodic = all_walls, .make_ghosts = true}, "sum(v)",
         "which is a wall's");
  expect(Place::upper_face, {}, "sum(shift(v, y=1))", "need 1 ghost cells along y, and it has 0");
  expect(Place::lower_face, {.periodic = all_walls}, "sum(ddy(mean(v, by=y)))",
         "need 2 ghost cells along y");
}

TEST(Grids, BlocksAndRemediesAreWrittenInTheHostsLanguage) {
  using Language = Notation::Language;
  const Values data(1000);
  const auto expect = [&](const Notation& notation, const Index3& cells, const std::string& cause) {
    const std::int64_t first = notation.language == Language::fortran ? 1 : 0;
    const Grid grid{.cells = {8, 4, 1}, .origin = {first, first, first}, .notation = notation};
    Service service(MPI_COMM_SELF, grid);
    service.add_field("a", dense_view(Memory::host, data.data(), {grid.origin, cells}, {1, 1, 0}));
    service.add_diagnostic("d", "sum(ddx(a))");
    EXPECT_THAT([&] { service.start(); }, fails_with(cause));
  };
  const Notation fortran{Language::fortran, "xy"};
  const Notation python{Language::python, "yx"};
  expect({}, {8, 4, 1}, "block [0:8, 0:4, 0:1]: the derivatives need 2 ghost cells along x");
  expect(fortran, {8, 4, 1}, "block (1:8, 1:4): ");
  expect(python, {8, 4, 1}, "block [0:4, 0:8]: ");
  expect(fortran, {8, 4, 1}, "options=\"order=2\"");
  expect(python, {8, 4, 1}, "make_ghosts=True");
  expect(python, {8, 3, 1}, "set partial=True");
  expect(fortran, {9, 4, 1}, "block (1:9, 1:4) of rank 0 is not inside the grid (1:8, 1:4)");
  expect(fortran, {8, 4, 2}, "block (1:8, 1:4, 1:2) of rank 0 is not inside the grid (1:8, 1:4)");
}

TEST(Grids, BlocksComeFromTheFieldsThatAreCentred) {
  const Values data(100, 1);
  const auto start = [&](bool with_v) {
    Service service(MPI_COMM_SELF, small_grid);
    service.add_field("u", dense_view(Memory::host, data.data(), {{}, {3, 4, 4}}),
                      {Place::lower_face, Place::centre, Place::centre});
    if (with_v) {
      service.add_field("v", dense_view(Memory::host, data.data(), {{0, -1, 0}, {2, 5, 4}}),
                        {Place::centre, Place::upper_face, Place::centre});
    }
    service.add_diagnostic("d", "sum(u)");
    service.sample({});
    return service.latest("d");
  };
  EXPECT_EQ(start(true), 32);
  EXPECT_THAT([&] { start(false); }, fails_with("every field lies on x faces"));
}

}  // namespace
}  // namespace onepass::test
