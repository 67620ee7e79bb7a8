#include "diagnostics/schedule/field_history.hpp"

namespace onepass::detail {

TimeFields::Action FieldHistory::action_at(const TimeFunction& function, const Instant& now) const {
  using enum TimeFields::Action;
  if (!started) return now.reached(function.from) ? start : hold;
  return !has_last_sample ? hold : must_restart ? restart : add;
}

void FieldHistory::take(const TimeFunction& function, const Instant& now, bool ends_window,
                        std::span<double> inputs) {
  using enum TimeFields::Action;
  const TimeFields::Action action = action_at(function, now);
  if (!started && action == hold) return write_inputs(function, inputs);
  if (action == start || action == restart || function.kind == TimeFunction::Kind::rate) {
    first_time = started ? time : now.time;
    duration = {};
  }
  const double before = duration.rounded;
  if (action == restart || action == add) duration.add_product(1, now.time - time);
  if (action != hold) is_first = must_restart = action == start;
  must_restart |= function.resets && ends_window;
  started = has_last_sample = true;
  time = now.time;
  step = now.step;
  write_inputs(function, inputs);
  inputs[TimeFields::action] = static_cast<double>(action);
  inputs[TimeFields::duration_before] = before;
}

void FieldHistory::write_inputs(const TimeFunction& function, std::span<double> inputs) const {
  using Kind = TimeFunction::Kind;
  const Kind kind = function.kind;
  const bool is_timeless = kind == Kind::integral || kind == Kind::minimum || kind == Kind::maximum;
  const bool stands_alone = is_first && kind != Kind::rate && kind != Kind::error;
  const bool has_value = started && (is_timeless || stands_alone || duration.rounded != 0);
  inputs[TimeFields::action] = static_cast<double>(TimeFields::Action::hold);
  inputs[TimeFields::duration_before] = 0;
  inputs[TimeFields::duration] = is_first ? 1 : duration.rounded;
  inputs[TimeFields::presence] = has_value ? 1 : not_a_number();
}

}  // namespace onepass::detail
