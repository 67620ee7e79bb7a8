// Schedules with listed times or a condition, for outputs and for a host's own work.

#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

using Steps = std::vector<std::int64_t>;

/// The greatest value of the field `a` is the step's remainder by 7.
void add_sawtooth(Scene& scene) {
  scene.add("b", [](const Index3& cell) { return cell[0] == 5 ? 1.0 : 0.0; });
  scene.service.add_derived_field("a", "b*(step % 7)");
  scene.service.add_diagnostic("average", "time_mean(max(a))");
}

/// The steps from 3 to 20, a tenth of a unit of time apart, at which a schedule gives a row. It
/// checks that a trigger fires at the same steps, and resumes after `pause`.
Steps selected(const Options& options, const Schedule& schedule, std::int64_t pause = 20) {
  Steps fired;
  Steps written;
  std::string state;
  for (const auto& [first, last] : {std::pair<std::int64_t, std::int64_t>{3, pause}, {pause, 20}}) {
    Recording recording;
    Scene scene(options, {.cells = {8, 2, 1}});
    add_sawtooth(scene);
    scene.service.add_output(record_into(recording), schedule);
    const Trigger trigger = scene.service.add_trigger("work", schedule);
    if (!state.empty()) scene.service.restore_state(state);
    for (std::int64_t step = first; step <= last; ++step) {
      scene.service.sample({step, 0.1 * static_cast<double>(step), 0.1, step == last});
      if (scene.service.fired(trigger) && (state.empty() || step > first)) fired.push_back(step);
    }
    state = scene.service.save_state();
    scene.service.close();
    written.insert(written.end(), recording.steps.begin(), recording.steps.end());
  }
  if (rank() == 0) {
    EXPECT_EQ(written, fired);
  }
  return fired;
}

TEST_P(OnBackend, ASelectiveScheduleHasOnlyItsOwnSteps) {
  for (const std::int64_t pause : {3, 4, 6, 13}) {
    EXPECT_EQ(selected(options(), every(2).when("max(a) > 3"), pause), (Steps{4, 6, 12, 18, 20}));
    EXPECT_EQ(selected(options(), at_times({1.25, 0.6, 1.21, 9}), pause), (Steps{6, 13}));
    EXPECT_EQ(selected(options(), every(3).when("rate(max(a)) > 0"), pause),
              (Steps{6, 9, 12, 15, 18}));
  }
  EXPECT_EQ(selected(options(), every(9).when("1")), (Steps{9, 18}));
  EXPECT_EQ(selected(options(), every(3).when("max(a) == 3")), (Steps{3}));
  EXPECT_EQ(selected(options(), at_times({0, 2})), (Steps{3, 20}));
  EXPECT_EQ(selected(options(), interval(0.5).when("average > 3.2")), (Steps{5, 20}));
  EXPECT_EQ(selected(options(), interval(0.8).when("1")), (Steps{8, 16}));
  EXPECT_EQ(selected(options(), interval(0.3).when("t < 0.9")), (Steps{3, 6}));
  EXPECT_EQ(selected(options(), every(1).when("mean(a, where=a < 0)")), Steps{});
}

TEST_P(OnBackend, AConditionSharesThePassAndATimeMeanSeesTheStepsWithoutRows) {
  Recording recording;
  Scene scene(options(), {.cells = {8, 2, 1}});
  add_sawtooth(scene);
  scene.service.add_output(record_into(recording), at_times({6}).when("rms(a) > 0"));
  EXPECT_EQ(scene.service.plan().passes, 1);
  for (int step = 0; step <= 9; ++step) scene.service.sample({step, 1.0 * step});
  scene.service.close();
  if (rank() != 0) return;
  EXPECT_EQ(recording.rows, std::vector<Values>{{3}});
  EXPECT_EQ(recording.starts, std::vector<Values>{{0}});
}

TEST_P(OnBackend, ATriggerLeavesTheStopConditionAlone) {
  Recording recording;
  Scene scene(options(), {.cells = {8, 2, 1}});
  add_sawtooth(scene);
  scene.service.add_output(record_into(recording), every(4));
  scene.service.add_trigger("work", every(1).when("max(a) > 0"));
  scene.service.set_stop("time_mean(t, reset=true) > 2.2");
  for (int step = 0; step < 20 && !scene.service.should_stop(); ++step)
    scene.service.sample({step, 1.0 * step});
  scene.service.close();
  if (rank() != 0) return;
  EXPECT_EQ(recording.steps, (Steps{0, 4, 8}));
}

TEST_P(OnBackend, AStopIsTestedWithoutARowAndAddsNoneToASelectiveOutput) {
  Recording regular;
  Recording bursts;
  Scene scene(options(), {.cells = {8, 2, 1}});
  add_sawtooth(scene);
  scene.service.add_diagnostic("peak", "max(a)");
  scene.service.add_output(record_into(regular, "regular"), every(100), {"average"});
  scene.service.add_output(record_into(bursts, "bursts"), every(2).when("peak == 2"), {"peak"});
  scene.service.set_stop("peak > 4");
  for (int step = 0; step < 20 && !scene.service.should_stop(); ++step)
    scene.service.sample({step, 1.0 * step});
  scene.service.close();
  if (rank() != 0) return;
  EXPECT_EQ(regular.steps, (Steps{0, 6}));
  EXPECT_EQ(bursts.steps, (Steps{2}));
}

TEST_P(OnBackend, AResumeDoesNotMakeUpForTimesThatHadPassed) {
  std::string state;
  const auto run = [&](const char* name, const Schedule& schedule, int first, int last) {
    Scene scene(options(), {.cells = {8, 2, 1}});
    const Trigger trigger = scene.service.add_trigger(name, schedule);
    if (!state.empty()) scene.service.restore_state(state);
    Steps fired;
    for (int step = first; step <= last; ++step) {
      scene.service.sample({step, 1.0 * step, 1});
      if (scene.service.fired(trigger)) fired.push_back(step);
    }
    state = scene.service.save_state();
    return fired;
  };
  EXPECT_EQ(run("work", at_times({1}), 0, 5), (Steps{1}));
  EXPECT_EQ(run("work", at_times({1, 3, 7}), 5, 10), (Steps{7}));
  EXPECT_EQ(run("other", at_times({2, 12}), 10, 13), (Steps{12}));
}

TEST_P(OnBackend, ATriggerIsTestedAgainAtAReplayedStepButNotAtARepeatedOne) {
  Scene scene(options(), {.cells = {8, 2, 1}});
  const Trigger trigger = scene.service.add_trigger("work", every(1).when("t < 1.5"));
  for (const double time : {1, 2}) {
    scene.service.sample({.time = time, .replayed = true});
    EXPECT_EQ(scene.service.fired(trigger), time == 1);
  }
  Recording recording;
  Scene other(options(), {.cells = {8, 2, 1}});
  other.service.add_output(record_into(recording), every(5));
  other.service.add_trigger("work", every(1).when("1"));
  other.service.sample({0, 0});
  EXPECT_TRUE(other.service.due({1, 1}));
  other.service.sample({1, 1});
  EXPECT_FALSE(other.service.due({1, 1}));
}

TEST(SelectiveSchedule, RefusesWhatMakesNoSense) {
  EXPECT_THAT([] { at_times({}); }, fails_with("at least one time"));
  EXPECT_THAT([] { at_times({1, nan}); }, fails_with("must be finite"));
  EXPECT_THAT([] { return rows().when("1"); }, fails_with("needs every()"));
  Recording recording;
  Service service(MPI_COMM_WORLD, {.cells = {4, 1, 1}});
  EXPECT_THAT([&] { service.add_output(record_into(recording), every(1), {}, at_times({1})); },
              fails_with("samples need every()"));
  service.add_trigger("work", every(1).when("x > 0"));
  EXPECT_THAT([&] { service.add_trigger("work", every(1)); }, fails_with("two outputs are named"));
  EXPECT_THAT([&] { service.start(); }, fails_with("when: 'x > 0' must be a single number"));
}

}  // namespace
}  // namespace onepass::test
