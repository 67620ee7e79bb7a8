#include <numbers>

#include "onepass.h"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

/// Four cells along x, from 0 to 4 unless stretched.
class CGrids : public testing::Test {
 protected:
  void SetUp() override {
    ok(onepass_create(MPI_COMM_SELF, &line, nullptr, Point3{4, 1, 1}.data(), "order=2", &service));
  }
  void TearDown() override { onepass_close(service); }

  static void ok(int status) { EXPECT_EQ(status, ONEPASS_OK) << onepass_last_error(); }

  static void refused(int status, const char* cause) {
    EXPECT_EQ(status, ONEPASS_BAD_INPUT) << cause;
    EXPECT_THAT(onepass_last_error(), HasSubstr(cause));
  }

  int set(const onepass_geometry& geometry) { return onepass_set_geometry(service, &geometry); }

  static onepass_view view_of(const Values& values, std::int64_t first = 0) {
    const onepass_box box{{first, 0, 0}, {std::ssize(values), 1, 1}};
    return onepass_dense_view(values.data(), ONEPASS_FLOAT64, ONEPASS_HOST, &box, nullptr);
  }

  void define(const char* name, const char* expression) {
    ok(onepass_add_diagnostic(service, name, expression, nullptr, nullptr));
  }

  Values latest(const char* name) {
    const double* first = nullptr;
    std::int64_t count = 0;
    ok(onepass_sample(service, step++, 0, 0, 0, nullptr));
    ok(onepass_latest_values(service, name, &first, &count));
    return {first, first + count};
  }

  const onepass_box line{{0, 0, 0}, {4, 1, 1}};
  const std::array<int, 3> walls{0, 0, 1};
  const Values faces{0, 1, 3, 7, 15};
  onepass_service* service = nullptr;
  std::int64_t step = 0;
};

TEST_F(CGrids, TakesFacesCentresCoordinatesAndAVolume) {
  const Values centres{0.75, 2.5, 6, 12};
  const Values theta{0, std::numbers::pi};
  ok(set({.periodic = walls.data(),
          .faces = {faces.data(), theta.data()},
          .face_counts = {5, 2},
          .centres = {centres.data()},
          .centre_counts = {4},
          .coordinates = "spherical",
          .volume = "3*dV"}));
  define("at", "max(x, by=x)");
  define("shells", "integral(1, by=x)");
  EXPECT_EQ(latest("at"), centres);
  EXPECT_THAT(latest("shells"), Pointwise(DoubleNear(1e-11), Values{2, 52, 632, 6064}));
}

TEST_F(CGrids, TakesFacesInBothConventions) {
  ok(set({.periodic = walls.data(), .faces = {faces.data()}, .face_counts = {5}}));
  const Values squares{0, 1, 9, 49, 225};
  const onepass_view lower = view_of(squares);
  const onepass_view upper = view_of(squares, -1);
  ok(onepass_set_blocks(service, &line, 1));
  ok(onepass_add_staggered_field(service, "a", &lower, 1, "x", nullptr));
  ok(onepass_add_staggered_field(service, "b", &upper, 1, nullptr, "x"));
  define("of_a", "max(ddx(a), by=x)");
  define("of_b", "max(ddx(b), by=x)");
  EXPECT_THAT(latest("of_a"), Pointwise(DoubleNear(1e-14), Values{1, 4, 10, 22}));
  EXPECT_EQ(latest("of_b"), latest("of_a"));
}

TEST_F(CGrids, MakesGhostCells) {
  ok(set({.make_ghosts = 1}));
  const Values values{1, 2, 4, 8};
  const onepass_view view = view_of(values);
  ok(onepass_add_field(service, "a", &view, 1));
  define("next", "max(shift(a, x=1), by=x)");
  EXPECT_THAT(latest("next"), ElementsAre(2, 4, 8, 1));
}

TEST_F(CGrids, TakesLevelsAndARegrid) {
  const std::array<std::int64_t, 6> ratios{2, 1, 1, 4, 1, 1};
  ok(set({.refinement = ratios.data(), .refinement_count = 2}));
  const Values coarse(4, 1);
  const Values middle(2, 10);
  const Values fine(4, 100);
  const std::array views{view_of(coarse), view_of(middle, 2), view_of(fine, 12)};
  const std::array boxes{views[0].box, views[1].box, views[2].box};
  const std::array levels{0, 1, 2};
  ok(onepass_set_refined_blocks(service, boxes.data(), levels.data(), 3));
  ok(onepass_add_field(service, "a", views.data(), 3));
  define("mass", "integral(a, by=x)");
  EXPECT_THAT(latest("mass"), ElementsAre(1, 55, 1, 1));
  ok(onepass_set_refined_blocks(service, boxes.data(), levels.data(), 2));
  ok(onepass_set_field(service, "a", views.data(), 2));
  EXPECT_THAT(latest("mass"), ElementsAre(1, 10, 1, 1));
}

TEST_F(CGrids, FaultsNameTheirCause) {
  const Values falling{0, 2, 1, 3, 4};
  refused(onepass_set_geometry(service, nullptr), "null");
  refused(set({.coordinates = "sperical"}), "did you mean 'spherical'");
  refused(set({.periodic = walls.data(), .faces = {faces.data()}}), "x faces has a count of 0");
  refused(set({.periodic = walls.data(), .centre_counts = {0, 1}}), "y centres is null");
  refused(set({.faces = {faces.data()}, .face_counts = {5}}), "periodic");
  refused(set({.periodic = walls.data(), .faces = {faces.data()}, .face_counts = {4}}), "faces");
  refused(set({.periodic = walls.data(), .faces = {falling.data()}, .face_counts = {5}}), "rise");
  refused(set({.refinement_count = 1}), "null");
  refused(set({.refinement_count = -1}), "negative");
  refused(onepass_set_refined_blocks(service, &line, nullptr, 1), "null");

  onepass_view view = view_of(faces);
  refused(onepass_add_staggered_field(service, "u", &view, 1, "r", nullptr), "not 'r'");
  refused(onepass_add_staggered_field(service, "u", &view, 1, "x, y", "y"), "y are named twice");
  view.box = line;
  ok(set({}));
  ok(onepass_set_blocks(service, &line, 1));
  ok(onepass_add_staggered_field(service, "u", &view, 1, "x", nullptr));
  define("bulk", "mean(u)");
  refused(onepass_start(service), "face");
}

}  // namespace
}  // namespace onepass::test
