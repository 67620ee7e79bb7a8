#pragma once
// Advances the time functions of fields in a running service, by choosing the inputs of their
// formulas. They all take the same samples, which are those of every output that uses one.

#include "diagnostics/schedule/sampler_state.hpp"
#include "diagnostics/service/diagnostic_set.hpp"

namespace onepass::detail {

/// `keep` says what a step is to each output. `inputs` are the clock's and the parameters, and what
/// is returned has the functions' own after those. It is valid until the next call.
class FieldHistories {
 public:
  /// It borrows all three.
  FieldHistories(const TimeFields& fields, const DiagnosticSet& set, SamplerState& state)
      : fields_(fields), set_(set), state_(state) {}

  [[nodiscard]] TimeFields::Update update_at(const Instant& now, std::span<const Keep> keep) const;
  /// For the passes of a step, whether or not they take a sample there.
  std::span<const double> take(const Instant& now, std::span<const Keep> keep,
                               std::span<const double> inputs);
  /// For a store, which sees them as they were at their last sample.
  std::span<const double> hold(std::span<const double> inputs);

  /// A run's last row may fall between two samples. It then takes one of its own, which a run that
  /// goes on must forget. From here on, the saved state stays as it is.
  void set_aside(std::int64_t step) {
    closing_ = std::make_unique<Closing>(Closing{step, state_.field_histories});
  }
  /// Forgets that sample if `step` comes after it, and returns whether it did.
  bool take_back_at(std::int64_t step);

  [[nodiscard]] std::optional<FieldPeriod> period_of(const TimeFields::Function& function) const;

 private:
  [[nodiscard]] FieldHistory& of(const TimeFields::Function& function) const {
    return (closing_ ? closing_->histories : state_.field_histories).at(function.key);
  }
  std::span<double> own_inputs(const TimeFields::Function& function) {
    return std::span(inputs_).subspan(function.first_input, TimeFields::own_inputs);
  }

  struct Closing {
    std::int64_t step = 0;
    std::map<std::uint64_t, FieldHistory> histories;
  };

  std::unique_ptr<Closing> closing_;
  const TimeFields& fields_;
  const DiagnosticSet& set_;
  SamplerState& state_;
  std::vector<double> inputs_ = std::vector<double>(fields_.end_of_inputs());
};

}  // namespace onepass::detail
