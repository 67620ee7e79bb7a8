// Schedules, time series, stopping, saved state and failures.

#include <cmath>

#include "tests/support/scene.hpp"

#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/cuda.hpp"
#endif

namespace onepass::test {
namespace {

using testing::ElementsAre;

const Grid service_grid{.cells = {4, 4, 4}};

/// Samples steps `first` to `last`, half a time unit apart.
void run(Service& service, int first, int last) {
  for (int step = first; step <= last; ++step) {
    service.sample({step, 0.5 * step, step == 0 ? 0 : 0.5, step == last});
    if (service.should_stop()) break;
  }
}

Values column(const Recording& recording, std::size_t i) {
  Values values;
  for (const Values& row : recording.rows) values.push_back(row[i]);
  return values;
}

TEST_P(OnBackend, OutputsKeepTheirOwnSchedules) {
  Recording steps;
  Recording times;
  Scene scene(options(), service_grid);
  Service& service = scene.service;
  service.add_diagnostic("clock", "max(step + 0*x)");
  service.add_diagnostic("length", "dt");
  service.add_diagnostic("off", "1", {.enabled = false});
  service.add_output(record_into(steps, "steps"), every(4));
  service.add_output(record_into(times, "times"), interval(1.6), {"length"});
  run(service, 0, 10);
  EXPECT_FALSE(service.due({.step = 11, .time = 5.5}));
  EXPECT_TRUE(service.due({.step = 12, .time = 6}));
  EXPECT_EQ(service.latest("clock"), 10);
  service.close();
  if (rank() != 0) return;
  EXPECT_THAT(steps.rows, ElementsAre(Values{0}, Values{4}, Values{8}, Values{10}));
  EXPECT_THAT(times.steps, ElementsAre(0, 4, 7, 10));
  EXPECT_THAT(column(times, 0), ElementsAre(0, 0.5, 0.5, 0.5));
}

TEST(Service, RoundOffNeitherDoublesNorSkipsRows) {
  Recording recording;
  Service service(MPI_COMM_SELF, service_grid);
  service.add_output(record_into(recording), interval(0.1));
  double time = 0;
  for (int step = 0; step <= 10000; ++step, time += 0.01)
    service.sample({step, time, 0.01, step == 10000});
  service.close();
  ASSERT_EQ(recording.steps.size(), 1001);
  for (std::size_t row = 0; row < 1001; ++row) ASSERT_EQ(recording.steps[row], 10 * row);
}

TEST_P(OnBackend, RatesAndTimeMeansMayRunOverAnOutputsRowsAlone) {
  Recording recording;
  Scene scene(options(), service_grid);
  Service& service = scene.service;
  service.add_derived_field("d", "mean(t^2 + 0*x)");
  service.add_diagnostic("slope", "rate(d)");
  service.add_diagnostic("area", "time_integral(d)");
  service.add_diagnostic("late", "time_mean(d, from=0.9)");
  service.add_diagnostic("planes", "rate(mean(t*iz, by=z))");
  service.add_output(record_into(recording), every(2), {}, rows());
  run(service, 0, 6);
  service.close();
  if (rank() != 0) return;
  EXPECT_EQ(bits(column(recording, 0)), bits(Values{nan, 1, 3, 5}));
  EXPECT_EQ(bits(column(recording, 1)), bits(Values{0, 0.5, 3, 9.5}));
  EXPECT_EQ(bits(column(recording, 2)), bits(Values{nan, 1, 2.5, 4.5}));
  EXPECT_EQ(bits(column(recording, 6)), bits(Values{nan, 3, 3, 3}));
}

TEST_P(OnBackend, TheRowThatStopsARunIsTheLastOfEveryOutput) {
  Recording often;
  Recording seldom;
  Scene scene(options(), service_grid);
  Service& service = scene.service;
  service.add_diagnostic("now", "max(t + 0*x)");
  service.add_output(record_into(often, "often"), every(3));
  service.add_output(record_into(seldom, "seldom"), every(100));
  service.set_stop("now > 2 and rate(now) == 1");
  run(service, 0, 20);
  EXPECT_TRUE(service.should_stop());
  service.close();
  if (rank() != 0) return;
  EXPECT_THAT(often.steps, ElementsAre(0, 3, 6));
  EXPECT_THAT(seldom.rows, ElementsAre(Values{0}, Values{3}));
}

TEST_P(OnBackend, ARestoredServiceGoesOnAsIfUnbroken) {
  const auto part = [&](Recording& recording, const std::string& state, int first, int last) {
    Scene scene(options(), service_grid);
    scene.service.add_diagnostic("average", "time_mean(mean(t^3 + x))");
    scene.service.add_output(record_into(recording), interval(1.3));
    if (!state.empty()) scene.service.restore_state(state);
    run(scene.service, first, last);
    return scene.service.save_state();
  };
  Recording whole;
  Recording before;
  Recording after;
  const std::string at_end = part(whole, "", 0, 20);
  const std::string midway = part(before, "", 0, 10);
  EXPECT_EQ(part(after, midway, 10, 20), at_end);
  std::string damaged = midway;
  damaged[30] ^= 1;
  EXPECT_THAT([&] { part(after, damaged, 10, 20); }, fails_with("damaged"));
  if (rank() != 0) return;
  EXPECT_THAT(before.steps, ElementsAre(0, 3, 6, 8, 10));
  EXPECT_EQ(after.layout.resume_after, 8);
  EXPECT_EQ(after.rows, std::vector(whole.rows.begin() + 4, whole.rows.end()));
}

TEST(Service, AStateIsRestoredOnlyOnItsOwnGrid) {
  const auto start = [](const Grid& grid, const Geometry& geometry, const char* porosity,
                        const std::string& state) {
    Service service(MPI_COMM_WORLD, grid);
    service.set_geometry(geometry);
    service.add_constant("porosity", porosity);
    service.add_diagnostic("average", "time_mean(integral(x))");
    if (!state.empty()) service.restore_state(state);
    service.sample({});
    return service.save_state();
  };
  const Grid grid{.cells = {2, 2, 2}};
  Geometry geometry;
  geometry.periodic = {true, false, true};
  geometry.faces[1] = {0, 0.25, 1};
  geometry.volume = "porosity*dV";
  const std::string state = start(grid, geometry, "0.5", "");
  EXPECT_EQ(start(grid, geometry, "1/2", state), state);
  EXPECT_THAT(
      [&] {
        start({.cells = {2, 2, 2}, .upper = {2, 1, 1}}, geometry, "0.5", state);
      },
      fails_with("lower and upper along x (0, 1 then, and 0, 2 now)"));
  EXPECT_THAT([&] { start({.cells = {2, 2, 3}}, geometry, "0.5", state); }, fails_with("cells"));
  EXPECT_THAT([&] { start(grid, geometry, "0.4", state); }, fails_with("differs in its volume"));
  geometry.faces[1][1] = 0.3;
  EXPECT_THAT([&] { start(grid, geometry, "0.5", state); }, fails_with("spacing along y"));
}

TEST_P(OnBackend, WatchesAndParametersFollowEverySample) {
  Recording recording;
  Scene scene(options(), service_grid);
  Service& service = scene.service;
  service.add_parameter("gain", 1);
  const Watch peak = service.watch("max(gain*ix)");
  service.add_output(record_into(recording), every(100));
  for (int step = 0; step < 3; ++step) {
    service.set_parameter("gain", 10 * step);
    service.sample({.step = step});
    EXPECT_EQ(service.latest(peak), 30 * step);
  }
}

TEST_P(OnBackend, AFailedWriteReachesEveryRankAndSparesOtherOutputs) {
  Recording failing{.capacity = 3};
  Recording sound;
  Scene scene(options(), service_grid);
  scene.service.add_diagnostic("d", "sum(x)");
  scene.service.add_output(record_into(failing, "failing"));
  scene.service.add_output(record_into(sound, "sound"));
  int step = 0;
  const auto run_on = [&] {
    for (; step < 100; ++step) {
      scene.service.sample({.step = step});
      MPI_Barrier(MPI_COMM_WORLD);  // Would hang if a rank had left early.
    }
  };
  EXPECT_THAT(run_on, fails_with<Error>("the disk is full"));
  scene.service.close();
  EXPECT_LT(step, 15);
  if (rank() != 0) return;
  EXPECT_GE(sound.rows.size(), 4);
  EXPECT_TRUE(sound.closed);
}

TEST_P(OnBackend, AFailedWriteIsThrownSoonAndOnceAndTheOtherOutputsGoOn) {
  Recording failing{.capacity = 1};
  Recording sound;
  Scene scene(options(), service_grid);
  scene.service.add_diagnostic("d", "sum(x)");
  scene.service.add_output(record_into(failing, "failing"), every(10));
  scene.service.add_output(record_into(sound, "sound"), every(10));
  std::vector<int> thrown_at;
  for (int step = 0; step <= 70; ++step) {
    try {
      scene.service.sample({.step = step});
    } catch (const Error& error) {
      EXPECT_STREQ(error.what(), "the disk is full");
      thrown_at.push_back(step);
    }
#ifdef ONEPASS_HAS_CUDA
    if (GetParam() == Backend::cuda) detail::check_cuda(cudaDeviceSynchronize());
#endif
  }
  scene.service.close();
  // The row of step 10 fails. Other ranks hear of it with that of step 20.
  ASSERT_EQ(thrown_at.size(), 1);
  EXPECT_LE(thrown_at[0], ranks() > 1 ? 30 : GetParam() == Backend::cuda ? 12 : 11);
  if (rank() != 0) return;
  EXPECT_THAT(sound.steps, ElementsAre(0, 10, 20, 30, 40, 50, 60, 70));
}

TEST(Service, ABadViewIsThrownByTheNextCallThoughNoRowIsDue) {
  Recording recording;
  Scene scene({}, service_grid, {1, 1, 1}, MPI_COMM_SELF);
  scene.add("a", noise(1));
  scene.service.add_diagnostic("d", "sum(a)");
  scene.service.add_output(record_into(recording), every(10));
  scene.service.sample({});
  scene.service.set_field("a", std::span<const View>{});
  scene.service.sample({.step = 10});
  EXPECT_THAT([&] { scene.service.sample({.step = 11}); }, fails_with("has 0 views"));
}

TEST_P(OnBackend, EachOfTwoFailedOutputsIsReported) {
  Recording first{.capacity = 0};
  Recording second{.capacity = 0};
  Scene scene(options(), service_grid);
  scene.service.add_output(record_into(first, "first"));
  scene.service.add_output(record_into(second, "second"));
  scene.service.sample({});
  EXPECT_THAT([&] { scene.service.flush(); }, fails_with<Error>("the disk is full"));
  EXPECT_THAT([&] { scene.service.flush(); }, fails_with<Error>("the disk is full"));
  scene.service.close();
}

TEST_P(OnBackend, CloseReportsALateFailure) {
  Recording failing{.capacity = 0};
  Scene scene(options(), service_grid);
  scene.service.add_output(record_into(failing));
  scene.service.sample({});
  EXPECT_THAT([&] { scene.service.close(); }, fails_with<Error>("the disk is full"));
}

TEST_P(OnBackend, ADestructorWritesTheQueuedRows) {
  Recording recording;
  {
    Scene scene(options(), service_grid);
    scene.service.add_diagnostic("d", "sum(1 + 0*x)");
    scene.service.add_output(record_into(recording));
    run(scene.service, 0, 2);
  }
  EXPECT_EQ(recording.rows.size(), rank() == 0 ? 3 : 0);
}

TEST_P(OnBackend, RanksWithDifferentDiagnosticsAreToldSo) {
  if (ranks() == 1) GTEST_SKIP() << "needs two ranks";
  Scene scene(options(), service_grid);
  scene.service.add_diagnostic("d", rank() == 1 ? "max(x)" : "min(x)");
  EXPECT_THAT([&] { scene.service.sample({}); },
              fails_with("rank 0 has 'd: min(x)' where rank 1 has 'd: max(x)'"));
}

TEST(Service, CudaWithoutAGpuIsAnError) {
  if (has_gpu()) GTEST_SKIP() << "there is a GPU";
  Service service(MPI_COMM_WORLD, service_grid, {.backend = Backend::cuda});
  service.add_diagnostic("d", "sum(x)");
  EXPECT_THAT([&] { service.start(); }, fails_with<Error>("needs a GPU"));
}

TEST(Service, CallsOutOfOrderAreErrors) {
  Service service(MPI_COMM_WORLD, service_grid);
  service.add_diagnostic("total", "sum(x)");
  EXPECT_THAT([&] { service.latest("total"); }, fails_with("nothing has been sampled"));
  service.sample({.step = 5});
  EXPECT_THAT([&] { service.latest("totl"); }, fails_with("did you mean 'total'?"));
  EXPECT_THAT([&] { service.add_constant("c", "1"); }, fails_with("must come before start"));
  EXPECT_THAT([&] { service.sample({.step = 4}); }, fails_with("step 4 is sampled after step 5"));
  service.close();
  EXPECT_THAT([&] { service.sample({.step = 6}); }, fails_with("closed"));
}

}  // namespace
}  // namespace onepass::test
