#include "diagnostics/cadence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "onepass/error.hpp"

namespace onepass {
namespace {

/// Ten million additions err by about 1e-9 of their total at worst. The allowance also stays far
/// below one step, so that it never moves a row to an earlier one.
double generous_time(const Clock& clock) {
  const double slack = 1e-9 * std::abs(clock.time);
  return clock.time + (clock.dt > 0 ? std::min(slack, 0.01 * clock.dt) : slack);
}

}  // namespace

bool Clock::reached(double target) const { return generous_time(*this) >= target; }

Schedule every(std::int64_t steps) {
  if (steps < 1) throw InputError(fmt::format("every must be at least 1, not {}", steps));
  return {steps, 0};
}

Schedule interval(double time) {
  if (!std::isfinite(time) || time <= 0) {
    throw InputError(fmt::format("interval must be above 0, not {}", time));
  }
  return {0, time};
}

namespace detail {

Due Cadence::due(const Schedule& schedule, const Clock& now) const {
  if (last_row && now.step <= *last_row) return Due::no;
  if (!last_scheduled) return Due::scheduled;
  const auto multiple = [&](const Clock& clock) {
    return std::floor(generous_time(clock) / schedule.interval());
  };
  if (schedule.steps() > 0 ? now.step % schedule.steps() == 0
                           : multiple(now) > multiple(*last_scheduled)) {
    return Due::scheduled;
  }
  return now.last ? Due::closing : Due::no;
}

void Cadence::record(Due reason, const Clock& now) {
  if (reason != Due::no) last_row = now.step;
  if (reason == Due::scheduled) last_scheduled = now;
}

}  // namespace detail
}  // namespace onepass
