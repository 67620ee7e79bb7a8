#include <cmath>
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

TEST_F(CGrids, TakesAMask) {
  ok(set({.mask = "ix != 1"}));
  define("cells", "count(1, by=x)");
  EXPECT_EQ(latest("cells"), (Values{1, 0, 1, 1}));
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
  const std::array periodic{1, 1, 1};
  ok(set({.periodic = periodic.data(), .make_ghosts = 1}));
  const Values values{1, 2, 4, 8};
  const onepass_view view = view_of(values);
  ok(onepass_add_field(service, "a", &view, 1));
  define("next", "max(shift(a, x=1), by=x)");
  EXPECT_THAT(latest("next"), ElementsAre(2, 4, 8, 1));
}

TEST_F(CGrids, MadeGhostCellsNeedToKnowWhatIsPeriodic) {
  ok(set({.make_ghosts = 1}));
  ok(onepass_add_field(service, "a", nullptr, 0));
  define("slope", "min(ddx(a))");
  refused(onepass_start(service), "periodic");
}

TEST_F(CGrids, AnAngleWithoutBoundsSpansItsRange) {
  const auto volume = [&](const Values& upper) {
    ok(onepass_close(service));
    const int count = static_cast<int>(upper.size());
    ok(count == 1 ? onepass_create_with_bounds(MPI_COMM_SELF, &line, nullptr, 0, upper.data(),
                                               count, nullptr, &service)
                  : onepass_create(MPI_COMM_SELF, &line, nullptr, upper.data(), nullptr, &service));
    ok(set({.periodic = walls.data(), .coordinates = "spherical"}));
    define("volume", "integral(1)");
    return latest("volume")[0];
  };
  EXPECT_NEAR(volume({}), 4 * std::numbers::pi / 3, 1e-14);
  EXPECT_NEAR(volume({3}), 36 * std::numbers::pi, 1e-13);
  EXPECT_NEAR(volume({1, 1, 1}), (1 - std::cos(1)) / 3, 1e-14);
}

TEST_F(CGrids, FinerFacesAndCentresComeInEveryWay) {
  const onepass_box two{{0, 0, 0}, {2, 1, 1}};
  const std::array<std::int64_t, 3> ratios{2, 1, 1};
  // The width and the centre of the first of the two fine cells that refine the second coarse one.
  const auto first_fine_cell = [&](onepass_geometry geometry) {
    ok(onepass_close(service));
    ok(onepass_create(MPI_COMM_SELF, &two, nullptr, nullptr, nullptr, &service));
    geometry.periodic = walls.data();
    geometry.refinement = ratios.data();
    geometry.refinement_count = 1;
    if (set(geometry) != ONEPASS_OK) throw InputError(onepass_last_error());
    const std::array boxes{two, onepass_box{{2, 0, 0}, {2, 1, 1}}};
    ok(onepass_set_refined_blocks(service, boxes.data(), std::array{0, 1}.data(), 2));
    define("width", "min(dx, where=level == 1)");
    define("centre", "min(x, where=level == 1)");
    return Values{latest("width")[0], latest("centre")[0]};
  };
  double power = 2;
  const onepass_stretching raised{
      .function = [](double s,
                     void* context) { return std::pow(s, *static_cast<double*>(context)); },
      .context = &power};
  const Values squares{0, 0.25, 1, /* Level 1: */ 0, 0.0625, 0.25, 0.5625, 1};
  const Values centres{0.1, 0.5, /* Level 1: */ 0.01, 0.1, 0.3, 0.7};
  EXPECT_THAT(first_fine_cell({.face_at = {{"s^2"}}}), ElementsAre(0.3125, 0.40625));
  EXPECT_THAT(first_fine_cell({.face_at = {raised}, .centre_at = {raised}}),
              ElementsAre(0.3125, 0.390625));
  EXPECT_THAT(first_fine_cell({.faces = {squares.data()},
                               .face_counts = {8},
                               .centres = {centres.data()},
                               .centre_counts = {6}}),
              ElementsAre(0.3125, 0.3));
  EXPECT_THAT(
      first_fine_cell({.faces = {squares.data()}, .face_counts = {3}, .finer_faces = "equal"}),
      ElementsAre(0.375, 0.4375));

  const auto expect_refused = [&](const onepass_geometry& geometry, const char* cause) {
    EXPECT_THAT([&] { first_fine_cell(geometry); }, fails_with(cause));
  };
  expect_refused({.faces = {squares.data()}, .face_counts = {3}}, "finer levels' faces");
  expect_refused({.faces = {squares.data()}, .face_counts = {7}}, "need 5 faces, not 4");
  expect_refused({.faces = {squares.data()}, .face_counts = {3}, .face_at = {raised}}, "one way");
  expect_refused({.face_at = {{"q^2"}}}, "the x faces");
  expect_refused({.finer_faces = "even"}, "only be 'equal'");
}

TEST_F(CGrids, CellsThatHoldTheFillValueCountForNothing) {
  const Values values{1, -999, 3, 5};
  const onepass_view view = view_of(values);
  ok(onepass_add_field(service, "a", &view, 1));
  refused(onepass_set_fill_value(service, "b", -999), "no stored field 'b'");
  ok(onepass_set_fill_value(service, "a", -999));
  define("average", "mean(a)");
  EXPECT_THAT(latest("average"), ElementsAre(3));
}

TEST_F(CGrids, TimeFunctionsSeeEveryStepUnlessAskedForTheRows) {
  const onepass_sink sink{.append = [](void*, const onepass_layout*, std::int64_t,
                                       double) -> const char* { return nullptr; }};
  define("of_steps", "time_mean(t^2)");
  define("of_rows", "time_mean(t*t)");
  ok(onepass_add_sink(service, "steps", &sink, 2, 0, "of_steps", 0, 0));
  ok(onepass_add_sink(service, "rows", &sink, 2, 0, "of_rows", ONEPASS_ROWS, 0));
  for (int i = 0; i <= 2; ++i) ok(onepass_sample(service, i, i, 1, 0, nullptr));
  double of_steps = 0;
  double of_rows = 0;
  ok(onepass_latest(service, "of_steps", &of_steps));
  ok(onepass_latest(service, "of_rows", &of_rows));
  EXPECT_EQ(of_steps, 1.5);
  EXPECT_EQ(of_rows, 2);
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
