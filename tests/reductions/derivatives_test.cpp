#include <cmath>
#include <numbers>

#include "tests/support/scene.hpp"
#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/cuda.hpp"
#endif

namespace onepass::test {
namespace {

using testing::ElementsAre;

Values derivative_errors(const Options& options, int order, std::int64_t cells) {
  constexpr double turn = 2 * std::numbers::pi;
  const Grid grid{.cells = {cells, cells, cells}, .upper = {turn, turn, turn}, .order = order};
  Scene scene(options, grid, {1, 2, 2});
  scene.add("a",
            [&](const Index3& c) {
              return std::sin(grid.centre(0, c[0]) + grid.centre(1, c[1]) + grid.centre(2, c[2]));
            },
            {.ghosts = order, .fill_ghosts = true});
  scene.service.add_derived_field("b", "2*a");
  scene.service.add_derived_field("slope", "cos(x + y + z)");
  return scene.numbers({"rms(ddx(a) - slope)", "rms(ddy(b) - 2*slope)", "rms(ddz(a) - slope)",
                        "rms(lap(a) + 3*a)", "rms(ddx(ddy(a)) + a)"});
}

TEST_P(OnBackend, DerivativesConvergeAtTheirOrder) {
  for (const int order : {2, 4, 6, 8}) {
    const Values coarse = derivative_errors(options(), order, 16);
    const Values fine = derivative_errors(options(), order, 32);
    for (std::size_t i = 0; i < coarse.size(); ++i) {
      EXPECT_NEAR(std::log2(coarse[i] / fine[i]), order, 0.1) << "expression " << i;
    }
  }
}

TEST_P(OnBackend, GradientsHaveTheSameBitsInAnyLayout) {
  const Grid grid{.cells = {75, 21, 23}};
  const std::vector<std::string> expressions{
      "sum(ddx(m/r)^2 + ddy(m/r)*ddz(r))", "argmax(lap(m*x) + m/r)",
      "min(ddz(r*ddx(m)) + ddy(y^3))", "histogram(ddy(m), bins=9, min=-20, max=20)",
      "sum(ddx(m*mean(r)))"};
  std::vector<Values> first;
  for (const Order order : {Order::x_fastest, Order::x_fastest, Order::z_fastest}) {
    Scene scene = first.empty() ? Scene({.backend = Backend::cpu}, grid, {1, 1, 1}, MPI_COMM_SELF)
                                : Scene(options(), grid, {2, 1, 2});
    scene.add("m", noise(1), {.order = order, .ghosts = 4, .fill_ghosts = true});
    scene.add("r", [](const Index3& c) { return 2 + noise(2)(c); },
              {.type = Type::float32, .ghosts = 5, .fill_ghosts = true, .interleaved = 2});
    const std::vector<Values> results = scene.evaluate(expressions);
    if (first.empty()) first = results;
    EXPECT_EQ(results, first);
  }
}

#ifdef ONEPASS_HAS_CUDA
TEST_P(OnBackend, HugeStridesReachTheirNeighbours) {
  if (GetParam() != Backend::cuda || ranks() > 1) GTEST_SKIP() << "for one rank on a GPU";
  constexpr std::int64_t stride = std::int64_t{1} << 27;  // Rows lie 1 GiB apart.
  constexpr int rows = 10;
  detail::DeviceArray<double> memory;
  try {
    memory = detail::device_array<double>((rows - 1) * stride + 1);
  } catch (const Error&) {
    GTEST_SKIP() << "needs 9 GiB on the GPU";
  }
  for (int row = 0; row < rows; ++row) {
    const double square = row * row;
    detail::check_cuda(
        cudaMemcpy(memory.get() + row * stride, &square, sizeof square, cudaMemcpyDefault));
  }
  const Grid grid{.cells = {1, rows - 2, 1}, .upper = {1, rows - 2, 1}, .order = 2};
  for (const int direction : {1, -1}) {
    Scene scene(options(), grid, {1, 1, 1});
    scene.service.add_field("a", View{.data = memory.get() + (direction > 0 ? 1 : 8) * stride,
                                      .memory = Memory::device,
                                      .box = {{}, grid.cells},
                                      .strides = {0, direction * stride, 0},
                                      .ghosts = {0, 1, 0}});
    EXPECT_THAT(scene.numbers({"sum(ddy(a/2))"}), ElementsAre(direction * 36));
  }
}
#endif

TEST_P(OnBackend, BackwardStridesReachTheirNeighbours) {
  Scene scene(options(), {.cells = {40, 11, 9}, .upper = {40, 11, 9}, .order = 2}, {1, 1, 1});
  std::vector<View> views =
      scene.store([](const Index3& c) { return static_cast<double>(c[0] + 3 * c[1] + 5 * c[2]); },
                  {.ghosts = 1, .fill_ghosts = true});
  for (View& view : views) {
    for (int axis = 0; axis < 3; ++axis) {
      view.data =
          static_cast<const double*>(view.data) + (view.box.cells[axis] - 1) * view.strides[axis];
      view.strides[axis] *= -1;
    }
  }
  scene.service.add_field("a", views);
  EXPECT_THAT(scene.numbers({"mean(ddx(a))", "min(ddy(a))", "max(ddz(a))"}),
              ElementsAre(-1, -3, -5));
}

TEST_P(OnBackend, AnUnusedAxisNeedsNoGhostCells) {
  Scene scene(options(), {.cells = {40, 1, 1}, .upper = {40, 1, 1}, .order = 2}, {3, 1, 1});
  std::vector<View> views =
      scene.store([](const Index3& c) { return static_cast<double>(c[0] * c[0]); },
                  {.ghosts = 1, .fill_ghosts = true});
  for (View& view : views) view.ghosts = {1, 0, 0};
  scene.service.add_field("a", views);
  EXPECT_THAT(scene.numbers({"max(abs(ddy(a) + ddz(a)))", "mean(lap(a))", "max(ddx(a))"}),
              ElementsAre(0, 2, 78));
}

TEST_P(OnBackend, TooFewGhostCellsAreRefusedAtSetUp) {
  Scene scene(options(), {.cells = {8, 8, 8}}, {1, 1, 1});
  scene.add("a", noise(1), {.ghosts = 3});
  scene.service.add_diagnostic("d", "max(ddy(ddy(a)))");
  EXPECT_THAT(scene.service.plan().ghosts, ElementsAre(0, 4, 0));
  EXPECT_THAT([&] { scene.service.start(); },
              fails_with("need 4 ghost cells along y, and it has 3"));
}

}  // namespace
}  // namespace onepass::test
