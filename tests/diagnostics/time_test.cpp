// The values of time functions, and the row that closing a service writes.

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

using testing::ElementsAre;

/// A service with one output, and a field `a` that is uniform and may change at each step.
class UniformRun {
 public:
  UniformRun(const Options& options, const std::vector<std::string>& expressions,
             const Schedule& schedule = every(1), const std::optional<Schedule>& samples = {})
      : service(MPI_COMM_WORLD, {.cells = {2, 1, 1}}, options) {
    service.add_parameter("level", 0);
    service.add_derived_field("a", "level + 0*x");
    for (std::size_t i = 0; i < expressions.size(); ++i) {
      service.add_diagnostic(fmt::format("d{}", i), expressions[i]);
    }
    samples ? service.add_output(record_into(recording), schedule, {}, *samples)
            : service.add_output(record_into(recording), schedule);
    count_ = expressions.size();
  }

  /// At steps and times from `first` on.
  void sample(const Values& levels, int first = 0) {
    for (int i = 0; i < std::ssize(levels); ++i) {
      service.set_parameter("level", levels[i]);
      service.sample({first + i, 1.0 * (first + i)});
    }
  }

  /// The newest values of all diagnostics, one after another.
  Values latest() {
    Values all;
    for (std::size_t i = 0; i < count_; ++i) {
      const std::span<const double> values = service.latest_values(fmt::format("d{}", i));
      all.insert(all.end(), values.begin(), values.end());
    }
    return all;
  }

  Recording recording;
  Service service;

 private:
  std::size_t count_ = 0;
};

TEST_P(OnBackend, ATimeMeanSeesEveryStepUnlessItIsThinned) {
  const auto mean_with = [](const std::optional<Schedule>& samples) {
    UniformRun run(options(), {"time_mean(mean(a))"}, every(4), samples);
    run.sample({0, 4, 4, 4, 0});
    return run.latest()[0];
  };
  EXPECT_EQ(mean_with({}), 3);
  EXPECT_EQ(mean_with(every(2)), 2);
  EXPECT_EQ(mean_with(rows()), 0);
  EXPECT_THAT([] { UniformRun(options(), {}, rows()); }, fails_with("every() or interval()"));
}

TEST_P(OnBackend, AWindowWeighsByTheTimeForWhichItHadSamples) {
  const std::string some = "mean(a, by=x, where=a != 5 or ix == 0)";
  UniformRun run(options(),
                 {"time_mean(time_mean(mean(a), from=3, reset=true))", "time_mean(mean(a), from=3)",
                  "time_mean(2*time_mean(" + some + ", reset=true))", "2*time_mean(" + some + ")"},
                 every(4));
  run.sample({9, 5, 5, 9, 9, 0, 0, 1, 0});
  const Values found = run.latest();
  EXPECT_DOUBLE_EQ(found[0], found[1]);
  EXPECT_DOUBLE_EQ(found[2], found[4]);
  EXPECT_DOUBLE_EQ(found[3], found[5]);
  EXPECT_NE(found[2], found[3]);
}

TEST_P(OnBackend, AReductionThatLooksUpAnEmptyPlaneHasNoValue) {
  const std::string profile = "mean(a, by=x, where=a > 0 or ix == 1)";
  UniformRun run(options(), {"time_mean(max(a + " + profile + "))",
                             "time_mean(max(sqrt(a - 1) + " + profile + ", where=ix == 1))"});
  run.sample({2, 0, 2});
  EXPECT_EQ(bits(run.latest()), bits(Values{4, nan}));
}

TEST_P(OnBackend, ASampleOverNoCellsIsLeftOutWithItsShareOfTheWeight) {
  const std::string some = "mean(a, where=a > 0)";
  UniformRun run(options(),
                 {"time_mean(" + some + ")", "time_integral(" + some + ")", "rate(" + some + ")",
                  "time_mean(max(a, by=x, where=a > 0 or ix == 1))",
                  "time_mean(if(isnan(" + some + "), 0, " + some + "))"});
  run.sample({2, 0});
  EXPECT_EQ(bits(run.latest()), bits(Values{2, 1, nan, 2, 1, 1}));
  run.sample({8}, 2);
  EXPECT_EQ(run.latest(), (Values{5, 5, 3, 5, 2.5, 2.5}));
  run.sample({2}, 3);
  EXPECT_EQ(run.latest(), (Values{5, 10, -6, 5, 10.0 / 3, 10.0 / 3}));
}

TEST_P(OnBackend, TimeFunctionsNestButANanInTheDataStays) {
  UniformRun run(options(), {"time_mean(rate(mean(a)))", "time_mean(time_mean(mean(a), from=2))",
                             "time_mean(time_mean(mean(a, where=a > 5)))",
                             "time_mean(mean(sqrt(a - 1), where=a < 5))"});
  run.sample({0});
  EXPECT_EQ(bits(run.latest()), bits(Values{nan, nan, nan, nan}));
  run.sample({2, 4, 6}, 1);
  EXPECT_EQ(bits(run.latest()), bits(Values{2, 6.5 / 1.5, 6, nan}));
}

TEST_P(OnBackend, AFunctionOfWindowsTakesThemFinishedAndByTheirLengths) {
  const std::string window = "time_mean(mean(a), reset=true)";
  UniformRun run(options(), {"time_mean(" + window + ")", "rate(" + window + ")"}, every(4));
  run.sample({0, 4, 0, 0, 0});
  EXPECT_EQ(run.latest()[0], 1);
  run.sample({8, 0, 8, 8}, 5);
  EXPECT_EQ(run.latest(), (Values{3, 1}));
  run.sample({0, 8}, 9);
  run.service.close();
  EXPECT_EQ(run.latest()[0], 3.2);
}

TEST_P(OnBackend, AStopConditionComparesFinishedWindows) {
  UniformRun run(options(), {"time_mean(mean(a), reset=true)"}, every(2));
  run.service.set_stop("rate(d0) == 0");
  run.sample({0, 4, 0, 2, 2});  // The windows have means of 2 and 1.5, and the next of 1.5.
  EXPECT_FALSE(run.service.should_stop());
  run.sample({1, 2}, 5);
  EXPECT_TRUE(run.service.should_stop());
}

TEST(TimeMean, DoesNotDrift) {
  UniformRun run({}, {"time_mean(mean(a^2)) - time_mean(mean(a))^2", "time_integral(mean(a))"},
                 every(1000));
  run.service.set_parameter("level", 101325.3);
  for (int step = 0; step <= 2000; ++step) run.service.sample({step, 0.01 * step});
  EXPECT_EQ(run.latest(), (Values{0, 101325.3 * 20}));
}

TEST_P(OnBackend, ClosingWritesTheAveragesThatNoRowHasYet) {
  const std::vector<std::string> expressions{"time_mean(mean(a))", "max(a)", "count(a > 0)",
                                             "mean(a) - time_mean(mean(a))"};
  UniformRun run(options(), expressions, every(4));
  run.sample({1, 2, 3, 4});
  const std::string before = run.service.save_state();
  run.service.close();
  EXPECT_EQ(run.service.save_state(), before);
  EXPECT_EQ(run.service.latest("d0"), 2.5);

  // A resume drops that row, so it must come back if the run ends at once, and not otherwise.
  UniformRun ended(options(), expressions, every(4));
  UniformRun longer(options(), expressions, every(4));
  for (UniformRun* resumed : {&ended, &longer}) {
    resumed->service.restore_state(before);
    resumed->sample(resumed == &ended ? Values{4} : Values{4, 5}, 3);
    resumed->service.close();
  }
  if (rank() != 0) return;
  ASSERT_THAT(run.recording.steps, ElementsAre(0, 3));
  EXPECT_EQ(bits(run.recording.rows[1]), bits(Values{2.5, nan, -1, 1.5}));
  ASSERT_THAT(ended.recording.steps, ElementsAre(3));
  EXPECT_EQ(bits(ended.recording.rows[0]), bits(run.recording.rows[1]));
  EXPECT_EQ(longer.recording.layout.resume_after, 0);
  EXPECT_THAT(longer.recording.rows, ElementsAre(Values{3, 5, 2, 2}));
}

TEST(Closing, AddsNoRowUnlessAveragesWereGathered) {
  for (const char* expression : {"mean(a)", "rate(mean(a))", "time_mean(mean(a), from=9)"}) {
    UniformRun run({}, {expression}, every(4));
    run.sample({1, 2, 3});
    run.service.close();
    EXPECT_THAT(run.recording.steps, ElementsAre(0)) << expression;
  }
  UniformRun run({}, {"time_mean(mean(a))"}, every(4));
  run.sample({1, 2, 3});
  run.service.sample({.step = 3, .time = 3, .last = true});
  run.service.close();
  EXPECT_THAT(run.recording.steps, ElementsAre(0, 3));
}

TEST(TimeMean, ThatIsAddedAtAResumeMustNotHaveMissedAStepBetweenRows) {
  UniformRun plain({}, {"mean(a)"}, every(4));
  plain.sample({1, 2, 3, 4});
  const auto resume_with = [state = plain.service.save_state()](const char* expression) {
    UniformRun run({}, {"mean(a)", expression}, every(4));
    run.service.restore_state(state);
    run.sample({4, 5}, 3);
    return run.latest()[1];
  };
  EXPECT_THAT([&] { resume_with("time_mean(d0, from=2)"); }, fails_with("later than 2"));
  EXPECT_EQ(resume_with("time_mean(d0, from=3)"), 4.5);
}

TEST_P(OnBackend, ATimeMeanDoesNotDependOnHowOftenRowsAreWritten) {
  const std::vector<std::string> expressions{
      "time_mean(rms(a*x))", "time_integral(mean(a*t, by=x, where=a > x), from=2.5)",
      "time_mean(rate(max(a, where=a > 0.3)))"};
  std::mt19937 random(22);
  const auto below = [&](unsigned end) { return static_cast<int>(random() % end); };
  for (int trial = 0; trial < 3; ++trial) {
    const int last = 20 + below(20);
    Values levels;
    Values times{0};
    for (int step = 0; step <= last; ++step) {
      levels.push_back(below(1000) / 999.0);
      times.push_back(times.back() + (1 + below(1000)) / 1001.0);
    }
    // Each part but the last is closed and resumed. A part may or may not announce its end.
    const auto result_of = [&](const std::vector<std::pair<int, Schedule>>& parts) {
      std::string state;
      Values result;
      int step = 0;
      for (const auto& [end, schedule] : parts) {
        UniformRun run(options(), expressions, schedule);
        if (!state.empty()) run.service.restore_state(state);
        for (; step <= end; ++step) {
          run.service.set_parameter("level", levels[step]);
          run.service.sample({step, times[step], 0, step == end && below(2) == 0});
        }
        step = end;
        state = run.service.save_state();
        run.service.close();
        if (end == last) result = run.latest();
      }
      return bits(result);
    };
    const auto expected = result_of({{last, every(1)}});
    const int first_end = 1 + below(9);
    const int second_end = 10 + below(9);
    EXPECT_EQ(result_of({{last, every(2 + below(50))}}), expected) << trial;
    EXPECT_EQ(result_of({{first_end, interval(0.7 + below(4))},
                         {second_end, every(1 + below(7))},
                         {last, interval(0.3 + below(9))}}),
              expected)
        << trial;
  }
}

}  // namespace
}  // namespace onepass::test
