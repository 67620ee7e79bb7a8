#pragma once

#include <cstdint>
#include <optional>

#include "diagnostics/schedule/instant.hpp"

namespace onepass::detail {

/// Why an output gets a row.
enum class Due : char {
  no,
  scheduled,
  /// Only because the run ends. A longer run would not have it, so it leaves no trace in the state.
  closing,
};

/// The state of an output's schedules: when it last had a row, and when it last took a sample.
struct ScheduleState {
  std::optional<Instant> last_scheduled;
  std::optional<std::int64_t> last_row;
  std::optional<Instant> last_sample = {};  ///< A scheduled row counts as a sample too.

  [[nodiscard]] Due due(const Schedule& schedule, const Instant& now) const;
  /// Whether a row that is due may be written. The first step is always due, since time functions
  /// start there, but a selective schedule need not list it. Nor does it make up for times that
  /// had passed when the run was saved at `resumed`. Ask before record().
  [[nodiscard]] bool lists(const Schedule& schedule, const Instant& now,
                           const std::optional<Instant>& resumed) const;
  void record(Due reason, const Instant& now);
  /// Whether the schedule of samples asks for a sample now, with or without a row.
  [[nodiscard]] bool samples(const std::optional<Schedule>& schedule, const Instant& now) const;
};

}  // namespace onepass::detail
