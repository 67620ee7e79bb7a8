#include "diagnostics/service/field_histories.hpp"

#include <algorithm>

namespace onepass::detail {

TimeFields::Update FieldHistories::update_at(const Instant& now, std::span<const Keep> keep) const {
  using enum TimeFields::Update;
  const auto samples = [&](std::size_t output) { return keep[output] != Keep::nothing; };
  if (std::ranges::none_of(set_.users_of_time_fields, samples)) return none;
  bool is_wanted = false;
  bool adds_to_all = true;
  for (const TimeFields::Function& function : fields_.functions) {
    const FieldHistory& history = of(function);
    // A new output's first step may be one that the functions have seen.
    const bool is_seen = now.replayed ? now.step == history.step && now.time == history.time
                                      : now.step <= history.step;
    if (history.started && is_seen) return none;
    const TimeFields::Action action = history.action_at(function.spec, now);
    is_wanted |= history.started || action == TimeFields::Action::start;
    adds_to_all &= action == TimeFields::Action::add;
  }
  return !is_wanted ? none : adds_to_all ? add_to_all : mixed;
}

std::span<const double> FieldHistories::take(const Instant& now, std::span<const Keep> keep,
                                             std::span<const double> inputs) {
  if (fields_.functions.empty()) return inputs;
  hold(inputs);
  const bool due = update_at(now, keep) != TimeFields::Update::none;
  inputs_[fields_.first_input + TimeFields::is_sampled] = due ? 1 : 0;
  for (std::size_t i = 0; i < fields_.functions.size(); ++i) {
    const TimeFields::Function& function = fields_.functions[i];
    FieldHistory& history = of(function);
    const bool resets = function.spec.resets;
    if (due) {
      if (history.started)
        inputs_[fields_.first_input + TimeFields::elapsed] = now.time - history.time;
      history.take(function.spec, now, resets && keep[set_.ends_of_windows.at(i)] == Keep::row,
                   own_inputs(function));
    } else if (resets && history.must_restart && now.step > history.step) {
      own_inputs(function)[TimeFields::presence] = not_a_number();  // This window has no sample.
    }
  }
  return inputs_;
}

std::span<const double> FieldHistories::hold(std::span<const double> inputs) {
  if (fields_.functions.empty()) return inputs;
  std::ranges::fill(std::ranges::copy(inputs, inputs_.begin()).out, inputs_.end(), 0);
  for (const TimeFields::Function& function : fields_.functions)
    of(function).write_inputs(function.spec, own_inputs(function));
  return inputs_;
}

bool FieldHistories::take_back_at(std::int64_t step) {
  if (!closing_ || step <= closing_->step) return false;
  closing_.reset();
  return true;
}

std::optional<FieldPeriod> FieldHistories::period_of(const TimeFields::Function& function) const {
  const FieldHistory& history = of(function);
  if (!history.started || function.spec.kind == TimeFunction::Kind::rate) return std::nullopt;
  const char* methods =
      std::ranges::find(named_time_functions, function.spec.kind, &NamedTimeFunction::kind)
          ->cell_methods;
  return FieldPeriod{methods == nullptr ? "" : methods, history.first_time, history.time};
}

}  // namespace onepass::detail
