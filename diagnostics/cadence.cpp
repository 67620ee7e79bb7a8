#include "diagnostics/cadence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "diagnostics/clock_comparison.hpp"
#include "onepass/error.hpp"
#include "reductions/base/float_mode.hpp"

namespace onepass {
namespace {

double generous_time(const Clock& clock) {
  const double slack = detail::time_round_off * std::abs(clock.time);
  return clock.time +
         (clock.dt > 0 ? std::min(slack, detail::round_off_in_steps * clock.dt) : slack);
}

bool falls_due(const Schedule& schedule, const Clock& last, const Clock& now) {
  const auto multiple = [&](const Clock& clock) {
    return std::floor(generous_time(clock) / schedule.interval());
  };
  return schedule.steps() > 0 ? now.step % schedule.steps() == 0 : multiple(now) > multiple(last);
}

}  // namespace

bool Clock::reached(double target) const {
  const detail::DefaultFloatMode mode;
  return generous_time(*this) >= target;
}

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

Due Cadence::due(const Schedule& schedule, const Clock& now) const {
  if (now.replayed) return Due::scheduled;
  if (last_row && now.step <= *last_row) return Due::no;
  if (!last_scheduled || falls_due(schedule, *last_scheduled, now)) return Due::scheduled;
  return now.last ? Due::closing : Due::no;
}

void Cadence::record(Due reason, const Clock& now) {
  if (reason != Due::no) last_row = now.step;
  if (reason == Due::scheduled) last_sample = last_scheduled = now;
}

bool Cadence::samples(const std::optional<Schedule>& schedule, const Clock& now) const {
  return schedule && last_sample && now.step > last_sample->step &&
         falls_due(*schedule, *last_sample, now);
}

}  // namespace detail
}  // namespace onepass
