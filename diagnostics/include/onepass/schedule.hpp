#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "onepass/detail/needs_cxx20.hpp"
#include "onepass/expression.hpp"

namespace onepass {

/// Where the simulation stands. It must be the same on every rank.
struct Clock {
  std::int64_t step = 0;
  double time = 0;
  double dt = 0;      ///< The step just taken; 0 at first.
  bool last = false;  ///< The run ends here, so each output that is not selective gets a row.
  /// The host is replaying saved fields, as an analysis does. Every output then gets a row, unless
  /// its listed times or its condition leave that out, and the step need not rise. The time need
  /// not either, unless there are time functions.
  bool replayed = false;

  /// Whether the time is at or after `target`, allowing for the round-off of adding up steps:
  /// 1e-9 of the time, and at most a hundredth of `dt`. Without `dt`, it allows a few roundings.
  [[nodiscard]] bool reached(double target) const;
};

/// The steps at which an output gets a row or takes a sample. Make one with every(), interval() or
/// at_times(). The first and last steps get a row too, unless the schedule is selective.
class Schedule {
 public:
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  [[nodiscard]] double interval() const { return interval_; }
  [[nodiscard]] const std::vector<double>& times() const { return times_; }
  [[nodiscard]] const std::optional<Expression>& condition() const { return condition_; }
  /// Whether it has listed times or a condition.
  [[nodiscard]] bool is_selective() const { return condition_ || !times_.empty(); }
  bool operator==(const Schedule&) const = default;

  /// Of these steps, the ones at which a condition holds, such as "max(abs(v)) > 0.3". It decides
  /// only which rows are written: latest(), the stop condition and reset= go by all of these steps.
  [[nodiscard]] Schedule when(const Expression& condition) const;

 private:
  friend Schedule every(std::int64_t steps);
  friend Schedule interval(double time);
  friend Schedule at_times(std::vector<double> times);
  friend Schedule rows();
  Schedule(std::int64_t steps, double interval) : steps_(steps), interval_(interval) {}

  std::int64_t steps_;
  double interval_;
  std::vector<double> times_;  ///< In rising order.
  std::optional<Expression> condition_;
};

/// At each multiple of a number of steps.
Schedule every(std::int64_t steps);
/// At the first step at or after each multiple of a simulated time.
Schedule interval(double time);
/// At the first step at or after each of these simulated times, which may come in any order.
Schedule at_times(std::vector<double> times);
/// As an output's samples: its rows, and no step between them.
inline Schedule rows() { return {0, 0}; }

}  // namespace onepass
