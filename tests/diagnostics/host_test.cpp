// Hosts as they are: their floating-point modes, their clocks, and their mistakes.

#include <omp.h>

#include <cfenv>
#include <cmath>
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "onepass/chain.hpp"
#include "tests/support/scene.hpp"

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
  service.sample({4, 2});
  EXPECT_EQ(service.latest("d"), 2);
}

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
