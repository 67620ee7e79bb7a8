#pragma once

#include <cstdint>
#include <optional>

#include "onepass/schedule.hpp"

namespace onepass::solver {

/// The `time` section of an input.
struct TimeSettings {
  std::optional<std::int64_t> steps;
  std::optional<double> end;
  std::optional<double> dt;
  double cfl = 0.8;
  std::optional<double> wall_limit;
};

/// The step number and time that a run has reached. A checkpoint saves all of it.
struct Moment {
  std::int64_t step = 0;
  double time = 0;
  double carry = 0;  ///< What rounding has left out of `time`, so that steps add up without drift.
  double dt = 0;     ///< The length of the last step.
};

/// Counts a run's steps and time, and says when the run is over.
class Timeline {
 public:
  Timeline(const TimeSettings& settings, const Moment& start) : settings_(settings), now_(start) {}

  /// Moves on by `dt`, or by less to land on the end, and returns the step taken.
  double advance(double dt);

  [[nodiscard]] bool finished() const;
  [[nodiscard]] const Moment& moment() const { return now_; }
  /// A time within round-off of `end` is reported as `end`. moment() keeps the true time, which a
  /// longer run would have had.
  [[nodiscard]] Clock clock() const;
  /// From 0 to 1.
  [[nodiscard]] double fraction_done() const;

 private:
  TimeSettings settings_;
  Moment now_;
};

}  // namespace onepass::solver
