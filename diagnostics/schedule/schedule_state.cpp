#include "diagnostics/schedule/schedule_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "onepass/error.hpp"
#include "reductions/base/float_mode.hpp"

namespace onepass {
namespace {

bool falls_due(const Schedule& schedule, const detail::Instant& last, const detail::Instant& now) {
  if (schedule.steps() > 0) return now.step % schedule.steps() == 0;
  const auto multiple = [&](double time, double tolerance) {
    const double most = detail::round_off_in_steps * schedule.interval();
    return std::floor((time + std::min(tolerance, most)) / schedule.interval());
  };
  // The first sample came before any step was known, so it is judged by the present one.
  return multiple(now.time, now.tolerance()) >
         multiple(last.time, (last.dt > 0 ? last : now).tolerance());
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

namespace detail {

Due ScheduleState::due(const Schedule& schedule, const Instant& now) const {
  if (now.replayed) return Due::scheduled;
  if (last_row && now.step <= *last_row) return Due::no;
  if (!last_scheduled || falls_due(schedule, *last_scheduled, now)) return Due::scheduled;
  return now.last && now.step >= last_sample->step ? Due::closing : Due::no;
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
