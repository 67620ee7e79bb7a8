// Masks, surface fields and profiles on faces, on blocks, ranks and levels.

#include <cmath>

#include "tests/grids/host.hpp"

namespace onepass::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

TEST_P(OnBackend, AProfileOnFacesCountsFineFacesByTheirArea) {
  Host host(options(), {.cells = {8, 6, 4}}, {.periodic = all_walls, .refinement = {{2, 2, 2}}});
  host.set_hierarchy({{{}, {4, 6, 4}}, {{4, 0, 0}, {4, 6, 4}}, {{4, 4, 2}, {8, 8, 4}}}, {0, 0, 1});
  host.add("v", [](const Point3& p) { return p[0] + p[1] * p[1]; },
           {Place::centre, Place::lower_face, Place::centre});
  Values expected;
  for (int face = 0; face <= 6; ++face) expected.push_back(0.5 + std::pow(face / 6.0, 2));
  const std::vector<Values> found =
      host.scene.evaluate({"mean(v, by=y_faces)", "min(v, by=y_faces) + 7/16"});
  for (const Values& values : found) EXPECT_THAT(values, Pointwise(DoubleNear(1e-14), expected));
}

/// The first field is a surface field, so the blocks must come from the second.
TEST_P(OnBackend, ASurfaceFieldMasksCellsAsTheWholeFieldDoesOnAnyBlocks) {
  const auto run = [&](bool as_surface, const Index3& cuts, MPI_Comm comm) {
    Host host(options(), {.cells = {40, 21, 12}},
              {.periodic = {{true, false, true}},
               .faces = {{{}, crowded(21, 0, 1)}},
               .make_ghosts = true,
               .mask = "depth > z"},
              cuts, comm);
    const auto depth = [](const Point3& p) { return 0.6 + 0.5 * std::sin(7 * p[0] + 3 * p[1]); };
    std::vector<View> views = host.store(depth);
    for (View& view : views) {
      if (as_surface) view.box.cells[2] = 1;
    }
    host.service.add_field("depth", views);
    host.add("T", [&](const Point3& p) {
      return depth(p) > p[2] ? std::sin(9 * p[0] * p[1]) + p[2] : nan;
    });
    host.add("v", [](const Point3& p) { return p[0] + p[1]; },
             {Place::centre, Place::upper_face, Place::centre});
    std::vector<std::vector<std::uint64_t>> all;
    for (const Values& values : host.scene.evaluate(
             {"integral(T)", "rms(grad(T*depth))", "mean(lap(T), by=z)", "median(T)",
              "sum(depth, by=(y, x))", "variance(v, by=y_faces)", "argmax(T - mean(T, by=y))"})) {
      EXPECT_THAT(values, testing::Each(testing::Lt(inf)));
      all.push_back(bits(values));
    }
    return all;
  };
  EXPECT_EQ(run(true, {2, 3, 2}, MPI_COMM_WORLD), run(false, {1, 1, 1}, MPI_COMM_SELF));
}

}  // namespace
}  // namespace onepass::test
