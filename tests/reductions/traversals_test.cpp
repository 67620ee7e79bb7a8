// However threads walk over the cells, and whether ghost cells are copied or loads wrap around,
// derivatives have the same bits.

#include <fmt/core.h>

#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

struct Arrangement {
  Index3 cuts;
  Order order;
};

/// Compares some arrangements with the CPU on blocks that are cut along every axis, whose ghost
/// cells are all copied.
void expect_the_same_bits(const Options& options, const Grid& grid, const Geometry& geometry,
                          const std::vector<std::string>& expressions,
                          const std::vector<Arrangement>& arrangements) {
  const auto evaluate = [&](Scene&& scene, Order order) {
    scene.service.set_geometry(geometry);
    scene.add("m", noise(1), {.order = order});
    scene.add("r", [](const Index3& c) { return 2 + noise(2)(c); }, {.order = order});
    scene.service.add_derived_field("u", "m/r");
    return scene.evaluate(expressions);
  };
  const Index3 cuts{2, 2, std::min<std::int64_t>(grid.cells[2], 2)};
  const std::vector<Values> expected =
      evaluate(Scene({.backend = Backend::cpu}, grid, cuts, MPI_COMM_SELF), Order::x_fastest);
  for (const auto& [own_cuts, order] : arrangements) {
    const std::vector<Values> found = evaluate(Scene(options, grid, own_cuts), order);
    for (std::size_t i = 0; i < expressions.size(); ++i)
      EXPECT_EQ(bits(found[i]), bits(expected[i])) << expressions[i] << ", " << own_cuts[2];
  }
}

TEST_P(OnBackend, DerivativesTakeAnyKeysInAnyLayout) {
  std::vector<std::string> expressions{"argmax(ddx(u) - ddz(r*y))",
                                       "mean(ddy(u - mean(u, by=y))^2, by=y)",
                                       "histogram(ddz(u), bins=5, min=-9, max=9, by=y)"};
  for (const char* key : {"z", "(y, x)", "(z, y)", "(z, x)"})
    expressions.push_back(fmt::format("sum(ddx(u)*ddy(r) + ddz(ddx(m))*z, by={})", key));
  // These are enough for a thread to take two cells at once.
  for (int i = 0; i < 9; ++i) expressions.push_back(fmt::format("sum(lap(u)*(x + {}), by=x)", i));
  expect_the_same_bits(options(), {.cells = {37, 19, 35}},
                       {.periodic = {{true, true, true}}, .make_ghosts = true}, expressions,
                       {{{1, 1, 1}, Order::x_fastest},
                        {{1, 1, 3}, Order::x_fastest},
                        {{1, 1, 1}, Order::z_fastest}});
}

TEST_P(OnBackend, LoadsThatWrapLeaveWallsAlone) {
  expect_the_same_bits(options(), {.cells = {35, 12, 9}},
                       {.periodic = {{true, false, true}}, .make_ghosts = true},
                       {"mean(ddy(u)*ddx(u) + ddz(r), by=y)", "max(ddy(ddy(u)), by=x)"},
                       {{{1, 1, 1}, Order::x_fastest}, {{2, 1, 1}, Order::z_fastest}});
}

TEST_P(OnBackend, APlaneIsMarchedAcrossInLongRows) {
  expect_the_same_bits(options(), {.cells = {300, 41, 1}},
                       {.periodic = {{true, true, true}}, .make_ghosts = true},
                       {"argmin(ddx(u) - ddy(m*y))", "sum(lap(u), by=x)", "sum(lap(u), by=y)"},
                       {{{1, 1, 1}, Order::x_fastest}, {{1, 2, 1}, Order::x_fastest}});
}

TEST_P(OnBackend, AStencilMayBeWiderThanAPeriodicAxis) {
  expect_the_same_bits(options(), {.cells = {2, 4, 3}, .order = 8},
                       {.periodic = {{true, true, true}}, .make_ghosts = true},
                       {"sum(shift(u, x=3)*shift(r, y=-4) + shift(m, z=1)*x)", "max(ddy(u), by=z)"},
                       {{{1, 1, 1}, Order::x_fastest}});
}

TEST_P(OnBackend, ProfilesWithAndWithoutGhostPlanesShareOneRead) {
  const auto evaluate = [&](int ghosts_of_b) {
    Scene scene(options(), {.cells = {9, 8, 7}});
    scene.add("a", noise(1), {.ghosts = 2, .fill_ghosts = true});
    scene.add("b", noise(2), {.ghosts = ghosts_of_b});
    const std::vector<Values> found = scene.evaluate(
        {"max(ddy(a - mean(a, by=y)), by=y)", "mean(a*b, by=y)", "min(a + b, by=y)"});
    return std::pair(found, scene.service.plan().bytes_read / (9 * 8 * 7 * 8));
  };
  const auto [together, reads] = evaluate(2);
  const auto [apart, more_reads] = evaluate(0);
  EXPECT_EQ(together, apart);
  EXPECT_EQ(reads, 3);
  EXPECT_EQ(more_reads, 4);
}

TEST_P(OnBackend, AWholeGridNeedsNoCopyForItsGhostCells) {
  Scene scene(options(), {.cells = {8, 8, 8}}, {1, 1, 1}, MPI_COMM_SELF);
  scene.service.set_geometry({.periodic = {{true, false, true}}, .make_ghosts = true});
  scene.add("a", noise(1));
  scene.service.add_diagnostic("d", "rms(lap(a))");
  EXPECT_THAT(scene.service.plan().steps, testing::Each(Not(testing::HasSubstr("exchange"))));
}

}  // namespace
}  // namespace onepass::test
