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

TEST_P(OnBackend, ExtremesAndVariancesCoverTheSamplesOfTheMean) {
  std::vector<std::string> texts;
  for (const char* rest : {")", ", from=5)", ", reset=true)"}) {
    for (const char* function : {"time_min", "time_max", "time_variance"})
      texts.push_back(fmt::format("{}(mean(a){}", function, rest));
  }
  UniformRun run(options(), texts, every(4));
  run.sample({3});
  EXPECT_EQ(bits(run.latest()), bits(Values{3, 3, 0, nan, nan, nan, 3, 3, 0}));
  run.sample({9, -7, 0, 1, 2, 6, 2, 2}, 1);
  // A window begins with the sample of the row before.
  EXPECT_THAT(
      run.latest(),
      testing::Pointwise(testing::DoubleEq(), Values{-7, 9, 181.5 / 8 - 15.5 * 15.5 / 64, 2, 6,
                                                     32.0 / 9, 1, 6, 46.5 / 4 - 11.5 * 11.5 / 16}));
}

TEST_P(OnBackend, ExtremesAndVariancesLeaveOutASampleOverNoCellsButNotANan) {
  std::vector<std::string> texts;
  for (const char* function : {"time_min", "time_max", "time_variance"}) {
    texts.push_back(fmt::format("{}(mean([a, sqrt(a - 3)], where=a > 0), reset=true)", function));
  }
  UniformRun run(options(), texts, every(3));
  run.sample({0, 0, 0, 0});
  EXPECT_EQ(bits(run.latest()), bits(Values(6, nan)));
  run.sample({2, 0, 8}, 4);
  EXPECT_EQ(bits(run.latest()), bits(Values{2, nan, 8, nan, 8, nan}));
  run.sample({0, 0, 0}, 7);
  const double root = std::sqrt(5.0);
  EXPECT_EQ(bits(run.latest()), bits(Values{8, root, 8, root, 0, 0}));
}

TEST_P(OnBackend, ExtremesAndVariancesTakeWindows) {
  const std::string window = "time_mean(mean(a), reset=true)";
  UniformRun run(options(),
                 {"time_max(" + window + ")", "time_variance(" + window + ")",
                  "time_min(time_min(mean(a), reset=true))"},
                 every(2));
  run.sample({0, 4, 0, 12, 0, -1, 18});  // The windows have means of 2, 6 and 4.
  EXPECT_THAT(run.latest(), ElementsAre(6, testing::DoubleEq(8.0 / 3), -1));
}

/// A series of mean 0 and variance 1, in which neighbours have this correlation.
Values correlated_series(double correlation, std::size_t length, unsigned seed) {
  std::mt19937_64 engine(seed);
  std::normal_distribution<double> normal;
  Values series{normal(engine)};
  while (series.size() < length) {
    series.push_back(correlation * series.back() +
                     std::sqrt(1 - correlation * correlation) * normal(engine));
  }
  return series;
}

TEST(TimeVariance, AndErrorKeepTheirDigitsBesideALargeMean) {
  UniformRun run({}, {"time_variance(max([a, a + 1e12]))", "time_error(max([a, a + 1e12]))"},
                 every(3000));
  Values series = correlated_series(0.5, 3001, 1);
  for (double& value : series) value = (value + 1e12) - 1e12;
  run.sample(series);
  const Values found = run.latest();
  EXPECT_NEAR(found[0], 1, 0.1);
  EXPECT_NEAR(found[1], found[0], 1e-13);
  EXPECT_EQ(found[3], found[2]);
}

TEST(TimeError, MatchesThatOfASeriesWithAKnownCorrelation) {
  constexpr int steps = 20000;
  constexpr int seeds = 6;
  for (const double correlation : {0.0, 0.8, 0.97}) {
    const double exact = std::sqrt((1 + correlation) / (1 - correlation) / steps);
    double mean_ratio = 0;
    for (int seed = 0; seed < seeds; ++seed) {
      UniformRun run({}, {"time_error(level)"}, every(steps));
      run.sample(correlated_series(correlation, steps + 1, seed));
      EXPECT_NEAR(run.latest()[0] / exact, 1, 0.35) << correlation;
      mean_ratio += run.latest()[0] / exact / seeds;
    }
    EXPECT_NEAR(mean_ratio, 1, 0.12) << correlation;
  }
}

TEST(TimeError, CountsOnlyTheSamplesOfItsMean) {
  UniformRun run({},
                 {"time_error(mean(a, where=step >= 3000))", "time_error(level, from=3000)",
                  "time_error(level, reset=true)", "time_error(level)"},
                 every(3000));
  run.sample(correlated_series(0.5, 6001, 2));
  const Values found = run.latest();
  EXPECT_NEAR(found[0] / found[1], 1, 0.2);
  EXPECT_EQ(found[2], found[1]);
  EXPECT_NEAR(found[3] / found[1], std::sqrt(0.5), 0.15);
}

TEST(TimeError, HasNoValueWhileTheRunIsTooShortToTell) {
  UniformRun run({},
                 {"time_error(level)", "time_error(sin(t/500))", "time_error(sqrt(999.5 - t))"});
  run.sample(Values(32, 0.1));
  EXPECT_EQ(bits(run.latest()), bits(Values{nan, nan, nan}));
  run.sample(Values(1000, 0.1), 32);
  EXPECT_EQ(bits(run.latest()), bits(Values{0, nan, nan}));
}

TEST(TimeError, StopsARunOnceItsMeanHasConverged) {
  const Values series = correlated_series(0.9, 20000, 3);
  UniformRun run({}, {"time_mean(level)"}, every(50));
  run.service.set_stop("time_error(level) < 0.05");
  int step = 0;
  for (; step < std::ssize(series) && !run.service.should_stop(); ++step)
    run.sample({series[step]}, step);
  EXPECT_NEAR(step, 19 / (0.05 * 0.05), 3500);
  EXPECT_NEAR(run.latest()[0], 0, 3 * 0.05);
}

TEST_P(OnBackend, TimeStatisticsKeepTheirBitsThroughResumesAndClosingRows) {
  const std::vector<std::string> texts{
      "time_min(mean(a))", "time_max(mean(a), reset=true)", "time_variance(mean(a, where=a > -1))",
      "time_error(mean(a))", "time_error(mean(a, by=x, where=a > -1), from=20)"};
  const Values series = correlated_series(0.3, 601, 4);
  const auto part = [&](int first, int last) { return Values(&series[first], &series[last] + 1); };
  UniformRun whole(options(), texts, every(100));
  whole.sample(series);
  std::string state;
  int first = 0;
  // At step 512, the batches double in length.
  for (const int last : {37, 512, 513, 600}) {
    UniformRun run(options(), texts, every(100));
    if (first > 0) run.service.restore_state(state);
    run.sample(part(first, last - 1), first);
    run.service.set_parameter("level", series[last]);
    run.service.sample({last, 1.0 * last, 1, true});
    state = run.service.save_state();
    UniformRun with_row(options(), {texts[3]}, every(last));
    with_row.sample(part(0, last));
    EXPECT_EQ(bits(Values{run.latest()[3]}), bits(with_row.latest()));
    if (last == 600) {
      EXPECT_EQ(run.latest(), whole.latest());
    }
    first = last;
  }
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
