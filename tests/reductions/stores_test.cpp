// Service::store(), held to the functions that filled the fields.

#include <chrono>
#include <cmath>
#include <cstring>
#include <thread>

#include "tests/support/scene.hpp"

#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/cuda.hpp"
#endif

namespace onepass::test {
namespace {

const Grid stores_grid{
    .cells = {37, 11, 6}, .upper = {37, 11, 6}, .origin = {1, -2, 0}, .order = 2};

/// The index may be that of a ghost cell.
double element(const View& view, const Index3& cell) {
  const std::size_t size = view.type == Type::float64 ? 8 : 4;
  const char* at = static_cast<const char*>(view.data);
  for (int axis = 0; axis < 3; ++axis) {
    at += (cell[axis] - view.box.first[axis]) * view.strides[axis] * static_cast<int>(size);
  }
  std::array<char, 8> bytes{};
  if (view.memory == Memory::host) std::memcpy(bytes.data(), at, size);
#ifdef ONEPASS_HAS_CUDA
  if (view.memory == Memory::device) {
    detail::check_cuda(cudaMemcpy(bytes.data(), at, size, cudaMemcpyDefault));
  }
#endif
  if (view.type == Type::float64) return std::bit_cast<double>(bytes);
  return view.type == Type::float32 ? double{std::bit_cast<std::array<float, 2>>(bytes)[0]}
                                    : std::bit_cast<std::array<int, 2>>(bytes)[0];
}

void expect_holds(const std::vector<View>& views, const Function& expected) {
  for (const View& view : views) {
    const Grid block{.cells = view.box.cells, .origin = view.box.first};
    EXPECT_EQ(bits(tabulate(block, [&](const Index3& cell) { return element(view, cell); })),
              bits(tabulate(block, expected)));
  }
}

double slope_of(const Function& function, const Index3& cell) {
  return (function({cell[0], cell[1] + 1, cell[2]}) - function({cell[0], cell[1] - 1, cell[2]})) /
         2;
}

TEST_P(OnBackend, AStoreFillsItsCellsInAnyTypeAndOrder) {
  Scene scene(options(), stores_grid);
  const Function a = noise(1);
  scene.add("a", a, {.ghosts = 1, .fill_ghosts = true});
  scene.service.add_parameter("gain", 0);
  const auto wide = scene.store(a, {.order = Order::z_fastest, .ghosts = 1, .interleaved = 2});
  for (int step = 0; step < 9; ++step) {
    scene.service.set_parameter("gain", step);
    scene.service.store("gain*a + ddy(a) + t + ix", wide, {.time = 0.5});
  }
  expect_holds(wide,
               [&](const Index3& c) { return 8 * a(c) + slope_of(a, c) + 0.5 + (c[0] - 1.0); });
  for (const View& view : wide) {
    const Index3& first = view.box.first;
    EXPECT_TRUE(std::isnan(element(view, {first[0], first[1], first[2] - 1})));
  }

  const auto narrow = scene.store(a, {.type = Type::float32});
  scene.service.store("a/3", narrow);
  expect_holds(narrow, [&](const Index3& c) { return static_cast<float>(a(c) / 3); });
  const auto whole = scene.store(a, {.type = Type::int32});
  scene.service.store("if(a > 0.9, 1e30, if(a < -0.9, 0/0, 10*a))", whole);
  expect_holds(whole, [&](const Index3& c) {
    return a(c) > 0.9 ? 2147483647 : a(c) < -0.9 ? 0 : static_cast<int>(10 * a(c));
  });
  scene.service.store("7", whole);
  expect_holds(whole, [](const Index3&) { return 7; });
}

TEST_P(OnBackend, ReductionsStandInsideAStore) {
  Scene scene(options(), stores_grid);
  const Function a = noise(2);
  scene.add("a", a);
  const auto known = scene.evaluate({"mean(a, by=y)", "stddev(a)"});
  const auto out = scene.store(a);
  for (int again = 0; again < 6; ++again) {
    scene.service.sample({.step = 2 + again});
    scene.service.store("(a - d0)/stddev(a)", out);
  }
  expect_holds(out, [&](const Index3& c) { return (a(c) - known[0][c[1] + 2]) / known[1][0]; });
  EXPECT_EQ(scene.service.latest("d1"), known[1][0]);
}

TEST_P(OnBackend, AStoreOverItsOwnFieldSeesTheOldValues) {
  Scene scene(options(), stores_grid);
  const Function a = noise(3);
  const auto views = scene.store(a, {.ghosts = 1, .fill_ghosts = true});
  scene.service.add_field("a", views);
  scene.service.store("ddy(a)", views);
  scene.service.store("2*a", views);
  expect_holds(views, [&](const Index3& c) { return 2 * slope_of(a, c); });
}

TEST_P(OnBackend, AStoreCrossesBetweenHostAndDevice) {
  if (!has_gpu()) GTEST_SKIP() << "no GPU";
  Scene scene(options(), stores_grid);
  Scene other({.backend = GetParam() == Backend::cpu ? Backend::cuda : Backend::cpu}, stores_grid);
  const Function a = noise(4);
  scene.add("a", a);
  const auto out = other.store(a, {.type = Type::float32, .order = Order::z_fastest, .ghosts = 2});
  scene.service.store("a*a", out);
  expect_holds(out, [&](const Index3& c) { return static_cast<float>(a(c) * a(c)); });
}

TEST_P(OnBackend, ABadStoreIsRefusedOnEveryRankAndLosesNothing) {
  Scene scene(options(), stores_grid);
  Service& service = scene.service;
  scene.add("a", noise(5));
  const auto out = scene.store(noise(6));
  EXPECT_THAT([&] { service.store("b", out); }, fails_with("unknown name 'b'"));
  EXPECT_THAT([&] { service.store("ddx(a)", out); }, fails_with("need 1 ghost cells along x"));
  EXPECT_THAT([&] { service.store("a*rate(t)", out); }, fails_with("no value in a cell"));
  const auto spoiled = [&](const auto& spoil) {
    std::vector<View> views = out;
    if (rank() == ranks() - 1) spoil(views);
    service.store("a", views);
  };
  EXPECT_THAT([&] { spoiled([](auto& v) { v.pop_back(); }); }, fails_with("views for this rank's"));
  EXPECT_THAT([&] { spoiled([](auto& v) { v[0].data = nullptr; }); }, fails_with("null"));
  EXPECT_THAT([&] { spoiled([](auto& v) { ++v[0].box.cells[0]; }); }, fails_with("expected block"));
  EXPECT_THAT([&] { spoiled([](auto& v) { v[0].strides[0] = 0; }); }, fails_with("share"));
  if (ranks() > 1) {
    EXPECT_THAT([&] { service.store(rank() == 0 ? "a" : "-a", out); },
                fails_with("different calls"));
  }
  expect_holds(out, noise(6));
  service.store("a", out);
  expect_holds(out, noise(5));
}

TEST_P(OnBackend, AFirstStoreMayFollowSamplesThatAreUnderWay) {
  Scene scene(options(), stores_grid);
  scene.add("a", noise(1));
  scene.service.add_diagnostic("map", "mean(a, by=(y, x))");
  const std::vector<View> views = scene.store(noise(2));
  scene.service.start();
  for (int step = 0; step < 4; ++step) {
    // The late rank finds its all-reduces complete, and so starts more of them than the others.
    if (rank() == 0 && step > 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    scene.service.sample({step, 1.0 * step});
  }
  scene.service.store("a", views);
  expect_holds(views, noise(1));
}

TEST_P(OnBackend, AServiceWithNoOutputComputesAStepThatComesAgain) {
  Scene scene(options(), stores_grid);
  const std::vector<View> views = scene.store([](const Index3&) { return 1; });
  scene.service.add_field("a", views);
  scene.service.add_diagnostic("now", "max(a)");
  scene.service.add_diagnostic("so_far", "time_integral(max(a))");
  for (const int step : {0, 1}) scene.service.sample({step, 1.0 * step});
  scene.service.store("a + 2", views);
  scene.service.sample({1, 1});
  EXPECT_EQ(scene.service.latest("now"), 3);
  EXPECT_EQ(scene.service.latest("so_far"), 1);
}

}  // namespace
}  // namespace onepass::test
