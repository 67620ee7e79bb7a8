#pragma once
// What the host remembers of a time function of a field. The cells remember the rest.

#include <span>

#include "diagnostics/schedule/instant.hpp"
#include "diagnostics/schedule/time_fields.hpp"

namespace onepass::detail {

struct FieldHistory {
  bool started = false;
  double first_time = 0;  ///< Where the period that its value covers begins.
  double time = 0;        ///< Of its last sample.
  std::int64_t step = 0;  ///< Likewise.
  RunningSum duration = {};
  bool is_first = false;  ///< It has had only one sample.
  /// Its arrays hold a first sample or a finished window, which the next sample replaces.
  bool must_restart = false;
  bool has_last_sample = true;  ///< A restored state may lack the arrays for that.

  /// What a sample would do.
  [[nodiscard]] TimeFields::Action action_at(const TimeFunction& function,
                                             const Instant& now) const;
  /// Notes a sample, and writes the function's inputs for it, as TimeFields lists them.
  void take(const TimeFunction& function, const Instant& now, bool ends_window,
            std::span<double> inputs);
  /// Writes the inputs with which its value is read, and its arrays stay as they are.
  void write_inputs(const TimeFunction& function, std::span<double> inputs) const;
};

}  // namespace onepass::detail
