// Hosts as they are: their floating-point modes, their clocks, and their mistakes.

#include <omp.h>

#include <cfenv>
#include <cmath>
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "onepass/chain.hpp"
#include "tests/support/scene.hpp"

#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/nvrtc.hpp"
#endif

namespace onepass::test {
namespace {

const Grid host_grid{.cells = {64, 32, 32}};

/// On every OpenMP thread: traps, rounding upwards, and no subnormal numbers.
void set_hostile_mode() {
#pragma omp parallel
  {
    std::feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    std::fesetround(FE_UPWARD);
#ifdef __SSE2__
    constexpr unsigned flush_inputs_and_results = 0x8040;
    _mm_setcsr(_mm_getcsr() | flush_inputs_and_results);
#endif
  }
}

/// Returns how many threads had lost that mode, or gained a flag.
int leave_hostile_mode() {
  int changed = 0;
#pragma omp parallel reduction(+ : changed)
  {
    changed += std::fegetround() != FE_UPWARD || std::fetestexcept(FE_ALL_EXCEPT) != 0;
    std::fesetenv(FE_DFL_ENV);
  }
  return changed;
}

TEST_P(OnBackend, TheHostsFloatingPointModeChangesNothingAndIsKept) {
  const std::vector<std::string> expressions{"sum(a/3)",
                                             "max(a)",
                                             "min(a, by=y)",
                                             "sum(a*1e-310)",
                                             "stddev(a)",
                                             "sum(1/0*a)",
                                             "mean(a, where=a > 2)",
                                             "histogram(a, bins=7, min=0.1, max=0.9, log=true)"};
  const auto results = [&](bool hostile) {
    Scene scene(options(), host_grid, {1, 1, 2});
    scene.add("a", noise(1));
    Values data = tabulate(host_grid, noise(2));
    Values tabulated(data.size());
    if (hostile) set_hostile_mode();
    std::vector<Values> all = scene.evaluate(expressions);
    scene.service.tabulate("x/3 + 1e-310/y", {{}, host_grid.cells}, tabulated);
    const auto [least, third] = evaluate(min(lazy::array(data)), sum(lazy::array(data) / 3));
    scene.service.close();
    EXPECT_EQ(hostile ? leave_hostile_mode() : 0, 0);
    all.insert(all.end(), {tabulated, {least, third}});
    std::vector<std::vector<std::uint64_t>> words;
    words.reserve(all.size());
    for (const Values& values : all) words.push_back(bits(values));
    return words;
  };
  const auto plain = results(false);
  EXPECT_TRUE(results(true) == plain);
}

class OddSink final : public Sink {
 public:
  explicit OddSink(bool at_open) : at_open_(at_open) {}
  [[nodiscard]] std::string name() const override { return "odd"; }
  void open(const Layout& /*layout*/) override {
    if (at_open_) throw 1;
  }
  void append(const Row& /*row*/) override { throw 2; }

 private:
  bool at_open_;
};

TEST_P(OnBackend, ASinkMayThrowAnything) {
  for (const bool at_open : {true, false}) {
    Scene scene(options(), host_grid);
    scene.service.add_output(std::make_unique<OddSink>(at_open));
    const auto run_and_close = [&] {
      scene.service.sample({});
      scene.service.close();
    };
    EXPECT_THAT(run_and_close, fails_with<Error>("not a std::exception"));
  }
}

TEST(Service, OneThatWasMovedFromSaysSo) {
  Service service(MPI_COMM_WORLD, host_grid);
  Service other(std::move(service));
  // NOLINTBEGIN(bugprone-use-after-move)
  EXPECT_THAT([&] { service.close(); }, fails_with<Error>("moved from"));
  EXPECT_THAT([&] { service.sample({}); }, fails_with<Error>("moved from"));
  EXPECT_THAT([&] { (void)service.grid(); }, fails_with<Error>("moved from"));
  // NOLINTEND(bugprone-use-after-move)
  service = std::move(other);
  service.sample({});
}

/// Runs with the last rank's clock or parameter spoiled from step 6 on. Expects the same error in
/// the same call on every rank, and no row from then on.
void expect_caught(const Options& options, const char* diagnostic, const std::string& message,
                   const std::function<void(Clock&, double&)>& spoil) {
  Recording recording;
  Scene scene(options, host_grid);
  scene.service.add_parameter("gain", 1);
  scene.service.add_diagnostic("d", diagnostic);
  scene.service.add_output(record_into(recording));
  const auto run_on = [&] {
    for (int step = 0; step < 20; ++step) {
      Clock now{step, 0.5 * step, 0.5};
      double gain = 1;
      if (step >= 6 && rank() == ranks() - 1) spoil(now, gain);
      scene.service.set_parameter("gain", gain);
      scene.service.sample(now);
      MPI_Barrier(MPI_COMM_WORLD);  // Would hang if a rank had left early.
    }
  };
  EXPECT_THAT(run_on, fails_with(message));
  scene.service.close();
  EXPECT_EQ(recording.rows.size(), rank() == 0 ? 6 : 0);
}

TEST_P(OnBackend, RanksOnDifferentClocksAreToldSo) {
  if (ranks() == 1) GTEST_SKIP() << "needs two ranks";
  for (const char* d : {"sum(gain*x*dt)", "stddev(gain*x*dt)"}) {
    expect_caught(options(), d, "different steps: 6 and 7", [](Clock& c, double&) { ++c.step; });
    expect_caught(options(), d, "different times at step 6",
                  [](Clock& c, double&) { c.time += 1e-9; });
    expect_caught(options(), d, "parameters or dt at step 6", [](Clock& c, double&) { c.dt = 1; });
    expect_caught(options(), d, "parameters or dt at step 6",
                  [](Clock&, double& gain) { gain = 2; });
  }
  expect_caught(options(), "stddev(x)", "3 and nan", [](Clock& c, double&) { c.time = nan; });
  expect_caught(options(), "stddev(x)", "steps: 2 and 6", [](Clock& c, double&) { c.step = 2; });
}

TEST_P(OnBackend, RanksThatFindDifferentOutputsDueAreToldSo) {
  if (ranks() == 1) GTEST_SKIP() << "needs two ranks";
  Recording often;
  Recording seldom;
  Scene scene(options(), host_grid);
  scene.service.add_diagnostic("small", "sum(x)");
  scene.service.add_diagnostic("large", "mean(x*y, by=x)");
  scene.service.add_output(record_into(often, "often"));
  scene.service.add_output(record_into(seldom, "seldom"), every(100), {"large"});
  scene.service.sample({.step = 0});
  scene.service.sample({.step = 1});
  const auto last_step = [&] {
    scene.service.sample({.step = 2, .last = rank() == 0});
    scene.service.close();
  };
  EXPECT_THAT(last_step, fails_with("different outputs due, at step 2"));
}

TEST_P(OnBackend, ABadClockIsRefusedAndTheRunGoesOn) {
  Scene scene(options(), host_grid);
  Service& service = scene.service;
  service.add_diagnostic("d", "max(t + 0*x)");
  service.sample({3, 1.5});
  EXPECT_THAT([&] { service.sample({4, nan}); }, fails_with("the time at step 4 is nan"));
  EXPECT_THAT([&] { service.sample({4, inf}); }, fails_with("the time at step 4 is inf"));
  EXPECT_THAT([&] { service.sample({4, 1}); }, fails_with("time runs backwards, from 1.5"));
  EXPECT_THAT([&] { service.sample({2, 2}); }, fails_with("step 2 is sampled after step 3"));
  EXPECT_THAT([&] { service.sample({3, 2}); }, fails_with("at time 1.5 and again at 2"));
  service.sample({4, 2});
  EXPECT_EQ(service.latest("d"), 2);

  Scene resumed(options(), host_grid);
  resumed.service.restore_state(service.save_state());
  resumed.service.sample({0, 0});
  EXPECT_THAT([&] { resumed.service.sample({1, 3}); }, fails_with("had reached step 4 at time 2"));
  EXPECT_THAT([&] { resumed.service.sample({5, 0}); }, fails_with("time runs backwards, from 2"));
}

TEST(Service, ReplayedTimesMayFallOnlyWithoutTimeFunctions) {
  const auto replay = [](const char* expression) {
    Service service(MPI_COMM_SELF, {});
    service.add_diagnostic("d", expression);
    for (const double time : {2, 1}) service.sample({.time = time, .replayed = true});
    return service.latest("d");
  };
  EXPECT_EQ(replay("t"), 1);
  EXPECT_THAT([&] { replay("time_integral(t)"); }, fails_with("need their samples in order"));
}

/// The rows of an output, for a host that gives these times and no dt.
Recording rows_at(const Values& times, double spacing, const std::string& expression = "0") {
  Recording recording;
  Service service(MPI_COMM_SELF, {});
  service.add_diagnostic("d", expression);
  service.add_output(record_into(recording), interval(spacing));
  for (int step = 0; step < std::ssize(times); ++step) service.sample({step, times[step]});
  service.close();
  return recording;
}

TEST(Service, ALateEpochHidesNoStep) {
  Values times(10);
  for (int n = 0; n < 10; ++n) times[n] = 1.7e9 + n / 4.0;
  const Recording recording =
      rows_at(times, 0.25, "(t >= 1700000001) + isnan(time_mean(t, from=1700000001))/2");
  ASSERT_EQ(recording.rows.size(), 10);
  for (int n = 0; n < 10; ++n) EXPECT_EQ(recording.rows[n][0], n < 4 ? 0.5 : 1) << n;
}

TEST(Service, TimesInSinglePrecisionKeepTheirSchedule) {
  Values rounded;
  Values summed;
  float sum = 0;
  for (int n = 0; n <= 300; ++n, sum += 0.1F) {
    rounded.push_back(static_cast<float>(0.1 * n));
    summed.push_back(sum);
  }
  for (const Values& times : {rounded, summed}) {
    const Recording each = rows_at(times, 0.1, "t == step/10");
    EXPECT_EQ(each.rows, std::vector(301, Values{1}));
    const Recording some = rows_at(times, 0.7);
    ASSERT_EQ(some.steps.size(), 43);
    for (int row = 0; row < 43; ++row) EXPECT_EQ(some.steps[row], 7 * row);
  }
  // A first sample just short of a multiple stands for that multiple.
  EXPECT_THAT(rows_at({rounded.begin() + 7, rounded.begin() + 15}, 0.7).steps,
              testing::ElementsAre(0, 7));
}

#ifdef ONEPASS_HAS_CUDA
TEST(Nvrtc, ItsBuiltInsAreLoadedFromBesideItBeforeItLooksForThem) {
  int major = 0;
  int minor = 0;
  detail::nvrtc().version(&major, &minor);
  const std::string name =
      "libnvrtc-builtins.so." + std::to_string(major) + "." + std::to_string(minor);
  ASSERT_NE(dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr);
  EXPECT_EQ(detail::SharedLibrary(name, "the test").path().parent_path(),
            detail::nvrtc().library.path().parent_path());
}

TEST_P(OnBackend, AStreamThatIsBeingCapturedIsRefusedAndItsCaptureGoesOn) {
  if (GetParam() != Backend::cuda) GTEST_SKIP() << "only a GPU has streams";
  Scene scene(options(), host_grid);
  scene.add("a", [](const Index3&) { return 2; });
  const std::vector<View> out = scene.store(noise(1));
  Service& service = scene.service;
  service.add_diagnostic("d", "max(a*t)");
  const detail::Stream stream = detail::make_stream();
  const detail::DeviceArray<char> byte = detail::device_array<char>(1);
  for (const int step : {0, 1}) {  // Before the service has started, and with a sample under way.
    const Clock now{step, 1.0 * step};
    detail::check_cuda(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
    EXPECT_THAT([&] { service.sample(now, stream.get()); }, fails_with("being captured"));
    EXPECT_THAT([&] { service.store("a", out, now, stream.get()); }, fails_with("being captured"));
    EXPECT_EQ(cudaMemsetAsync(byte.get(), 0, 1, stream.get()), cudaSuccess);
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamEndCapture(stream.get(), &graph), cudaSuccess);
    std::size_t nodes = 0;
    detail::check_cuda(cudaGraphGetNodes(graph, nullptr, &nodes));
    detail::check_cuda(cudaGraphDestroy(graph));
    EXPECT_EQ(nodes, 1);
    detail::check_cuda(cudaDeviceSynchronize());
    service.sample(now, stream.get());
  }
  EXPECT_EQ(service.latest("d"), 2);
}
#endif

TEST(Service, ComparisonsOfTheTimeAllowForItsRoundOff) {
  const auto stopping_step = [](const char* condition, double start, double dt) {
    Service service(MPI_COMM_SELF, {});
    service.add_derived_field("late", "2*t");
    service.set_stop(condition);
    double time = start;
    int step = 0;
    for (; step < 50 && (service.sample({step, time, dt}), !service.should_stop()); ++step)
      time += dt;
    return step;
  };
  for (const char* condition : {"t >= 0.9", "0.9 <= t", "t == 0.9", "not t < 0.9", "t - 0.9 >= 0",
                                "late >= 1.8", "t/0.3 >= 3"}) {
    EXPECT_EQ(stopping_step(condition, 0, 0.3), 3) << condition;
  }
  EXPECT_EQ(stopping_step("t > 0.3", 0, 0.1), 4);
  EXPECT_EQ(stopping_step("t >= 0.900001", 0, 0.3), 4);
  EXPECT_EQ(stopping_step("t >= 1e12 + 5", 1e12, 1), 5);
  EXPECT_EQ(stopping_step("t >= 1/0", 0, 1), 50);
}

}  // namespace
}  // namespace onepass::test
