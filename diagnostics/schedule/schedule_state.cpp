#include "diagnostics/schedule/schedule_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "onepass/error.hpp"
#include "reductions/base/float_mode.hpp"

namespace onepass {
namespace {

/// How many of a schedule's listed times have been reached, or which multiple of its interval.
double marks_reached(const Schedule& schedule, double time, double tolerance) {
  if (const std::vector<double>& times = schedule.times(); !times.empty())
    return static_cast<double>(std::ranges::upper_bound(times, time + tolerance) - times.begin());
  const double most = detail::round_off_in_steps * schedule.interval();
  return std::floor((time + std::min(tolerance, most)) / schedule.interval());
}

bool falls_due(const Schedule& schedule, const detail::Instant& last, const detail::Instant& now) {
  if (schedule.steps() > 0) return now.step % schedule.steps() == 0;
  // The first sample came before any step was known, so it is judged by the present one.
  return marks_reached(schedule, now.time, now.tolerance()) >
         marks_reached(schedule, last.time, (last.dt > 0 ? last : now).tolerance());
}

}  // namespace

Schedule every(std::int64_t steps) {
  if (steps < 1) throw InputError(fmt::format("every must be at least 1, not {}", steps));
  return {steps, 0};
}

Schedule interval(double time) {
  const detail::DefaultFloatMode mode;
  if (!std::isfinite(time) || time <= 0) {
    throw InputError(fmt::format("interval must be above 0, not {}", time));
  }
  return {0, time};
}

Schedule at_times(std::vector<double> times) {
  const detail::DefaultFloatMode mode;
  if (times.empty()) throw InputError("times needs at least one time");
  for (const double time : times) {
    if (!std::isfinite(time)) throw InputError(fmt::format("times must be finite, not {}", time));
  }
  Schedule made(0, 0);
  std::ranges::sort(times);
  made.times_ = std::move(times);
  return made;
}

Schedule Schedule::when(const Expression& condition) const {
  if (*this == rows()) throw InputError("when() needs every(), interval() or at_times()");
  if (condition_) throw InputError("a schedule has one condition; join them with 'and'");
  Schedule made = *this;
  made.condition_ = condition;
  return made;
}

namespace detail {

Due ScheduleState::due(const Schedule& schedule, const Instant& now) const {
  if (now.replayed) return Due::scheduled;
  if (last_row && now.step <= *last_row) return Due::no;
  if (!last_scheduled || falls_due(schedule, *last_scheduled, now)) return Due::scheduled;
  const bool closes = now.last && now.step >= last_sample->step && !schedule.is_selective();
  return closes ? Due::closing : Due::no;
}

bool ScheduleState::lists(const Schedule& schedule, const Instant& now,
                          const std::optional<Instant>& resumed) const {
  const bool has_times = !schedule.times().empty();
  if (!schedule.is_selective() || (now.replayed && !has_times)) return true;
  if (resumed && !now.replayed) return falls_due(schedule, resumed->step_before(), now);
  if (last_scheduled || schedule.steps() > 0)
    return falls_due(schedule, last_scheduled.value_or(now), now);
  // The first step serves listed times that came before it, but an interval only if it is on a
  // multiple.
  const double marks = marks_reached(schedule, now.time, now.tolerance());
  return has_times ? marks > 0 : now.time - marks * schedule.interval() <= now.tolerance();
}

void ScheduleState::record(Due reason, const Instant& now) {
  if (reason != Due::no) last_row = now.step;
  if (reason == Due::scheduled) last_sample = last_scheduled = now;
}

bool ScheduleState::samples(const std::optional<Schedule>& schedule, const Instant& now) const {
  return schedule && last_sample && now.step > last_sample->step &&
         falls_due(*schedule, *last_sample, now);
}

}  // namespace detail
}  // namespace onepass
