// Samples between an output's rows, and time functions that start anew at each row.

#include <unistd.h>

#include <filesystem>

#include "onepass.h"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

using testing::ElementsAre;

/// Rows every 6 steps and samples every 2, of functions of t^2, with t the step.
class Sampled {
 public:
  explicit Sampled(const Options& options, const std::string& state = "")
      : scene_(options, {.cells = {4, 4, 4}}) {
    service.add_diagnostic("d", "max(t^2 + 0*x)");
    service.add_diagnostic("slope", "rate(d)");
    service.add_diagnostic("area", "time_integral(d)");
    service.add_diagnostic("piece", "time_integral(d, reset=true)");
    service.add_diagnostic("late", "time_mean(d, reset=true, from=7)");
    service.add_output(record_into(recording), every(6), {}, every(2));
    if (!state.empty()) service.restore_state(state);
  }

  void run(int first, int last, bool ends) {
    for (int step = first; step <= last && !service.should_stop(); ++step) {
      service.sample({step, 1.0 * step, 1, ends && step == last});
    }
  }

  /// On rank 0, and elsewhere none.
  std::vector<std::vector<std::uint64_t>> rows() {
    service.flush();
    std::vector<std::vector<std::uint64_t>> all;
    for (const Values& row : recording.rows) all.push_back(bits(row));
    return all;
  }

  Recording recording;

 private:
  Scene scene_;

 public:
  Service& service = scene_.service;
};

TEST_P(OnBackend, TimeFunctionsSeeSamplesAndRows) {
  Sampled sampled(options());
  sampled.run(0, 8, false);
  EXPECT_EQ(sampled.service.latest("d"), 36);
  EXPECT_EQ(sampled.service.latest("area"), 76);
  EXPECT_FALSE(sampled.service.due({8, 8, 1}));
  EXPECT_FALSE(sampled.service.due({9, 9, 1}));
  EXPECT_TRUE(sampled.service.due({10, 10, 1}));
  sampled.run(9, 15, true);
  const auto rows = sampled.rows();
  if (rank() != 0) return;
  EXPECT_THAT(rows, ElementsAre(bits(Values{0, nan, 0, 0, nan}), bits(Values{36, 10, 76, 76, nan}),
                                bits(Values{144, 22, 584, 508, 102}),
                                bits(Values{225, 29, 1134.5, 550.5, 183.5})));
}

TEST_P(OnBackend, ASampledStepMayTurnOutToBeTheLast) {
  for (const int last : {2, 7, 8, 10}) {
    Sampled at_once(options());
    at_once.run(0, last, true);
    Sampled twice(options());
    twice.run(0, last, false);
    Sampled restored(options(), twice.service.save_state());
    twice.run(last, last, true);
    restored.run(last, last, true);
    const auto expected = at_once.rows();
    EXPECT_EQ(twice.rows(), expected) << last;
    const auto closing = restored.rows();
    if (rank() != 0) continue;
    EXPECT_THAT(closing, ElementsAre(expected.back())) << last;
  }
}

TEST_P(OnBackend, SamplesSurviveARestoreAtAnyStep) {
  Sampled whole(options());
  whole.run(0, 19, true);
  const std::string at_end = whole.service.save_state();
  const auto expected = whole.rows();
  for (const int step : {0, 1, 4, 6, 8, 9}) {
    Sampled before(options());
    before.run(0, step, true);
    Sampled after(options(), before.service.save_state());
    after.run(step, 19, true);
    EXPECT_EQ(after.service.save_state(), at_end) << step;
    const auto rows = after.rows();
    if (rank() != 0) continue;
    EXPECT_EQ(rows, std::vector(expected.begin() + 1 + step / 6, expected.end())) << step;
  }
}

TEST_P(OnBackend, OnlyRowsTestTheStopConditionButItSeesTheSamples) {
  Sampled plain(options());
  plain.run(0, 10, true);
  Recording other;
  Sampled stopped(options());
  stopped.service.add_output(record_into(other, "other"), every(10), {"d"}, rows());
  stopped.service.set_stop("rate(d) == 14 or rate(d) == 18");  // At steps 8 and 10.
  stopped.run(0, 20, true);
  stopped.service.flush();
  plain.service.flush();
  if (rank() != 0) return;
  EXPECT_THAT(other.steps, ElementsAre(0, 10));
  ASSERT_THAT(stopped.recording.steps, ElementsAre(0, 6, 10));
  EXPECT_EQ(bits(stopped.recording.rows[2]), bits(std::span(plain.recording.rows[2]).subspan(1)));
}

TEST(Sampling, TheCInterfaceTakesEitherSchedule) {
  const std::string path = testing::TempDir() + "onepass_sampled_" + std::to_string(getpid());
  const onepass_box box{{0, 0, 0}, {1, 1, 1}};
  onepass_service* service = nullptr;
  ASSERT_EQ(onepass_create(MPI_COMM_SELF, &box, nullptr, nullptr, "backend=cpu", &service), 0);
  EXPECT_EQ(onepass_add_diagnostic(service, "slope", "rate(t^2)", nullptr, nullptr), 0);
  EXPECT_EQ(onepass_add_sampled_output(service, path.c_str(), 6, 0, nullptr, 2, 2),
            ONEPASS_BAD_INPUT);
  EXPECT_STREQ(onepass_last_error(), "give either sample_every or sample_interval");
  EXPECT_EQ(onepass_add_sampled_output(service, path.c_str(), 6, 0, nullptr, 0, 3.5), 0);
  for (int step = 0; step <= 6; ++step) {
    EXPECT_EQ(onepass_sample(service, step, step, 1, 0, nullptr), 0);
  }
  double slope = 0;
  EXPECT_EQ(onepass_latest(service, "slope", &slope), 0);
  EXPECT_EQ(slope, 10);
  EXPECT_EQ(onepass_close(service), 0);
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace onepass::test
