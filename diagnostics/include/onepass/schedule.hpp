#pragma once

#include <cstdint>

#include "onepass/detail/needs_cxx20.hpp"

namespace onepass {

/// Where the simulation stands. It must be the same on every rank.
struct Clock {
  std::int64_t step = 0;
  double time = 0;
  double dt = 0;      ///< The step just taken; 0 at first.
  bool last = false;  ///< The run ends here, so every output gets a row.
  /// The host is replaying saved fields, as an analysis does. Every output then gets a row, and the
  /// step need not rise. The time need not either, unless there are time functions.
  bool replayed = false;

  /// Whether the time is at or after `target`, allowing for the round-off of adding up steps:
  /// 1e-9 of the time, and at most a hundredth of `dt`. Without `dt`, it allows a few roundings.
  [[nodiscard]] bool reached(double target) const;
};

/// The steps at which an output gets a row or takes a sample. The first and last steps get a row in
/// any case. Make one with every() or interval().
class Schedule {
 public:
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  [[nodiscard]] double interval() const { return interval_; }
  bool operator==(const Schedule&) const = default;

 private:
  friend Schedule every(std::int64_t steps);
  friend Schedule interval(double time);
  friend Schedule rows();
  Schedule(std::int64_t steps, double interval) : steps_(steps), interval_(interval) {}

  std::int64_t steps_;
  double interval_;
};

/// At each multiple of a number of steps.
Schedule every(std::int64_t steps);
/// At the first step at or after each multiple of a simulated time.
Schedule interval(double time);
/// As an output's samples: its rows, and no step between them.
inline Schedule rows() { return {0, 0}; }

}  // namespace onepass
