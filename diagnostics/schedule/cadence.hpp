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

/// How far an output's schedules have come.
struct Cadence {
  std::optional<Instant> last_scheduled;
  std::optional<std::int64_t> last_row;
  std::optional<Instant> last_sample = {};  ///< Each scheduled row is one too.

  [[nodiscard]] Due due(const Schedule& schedule, const Instant& now) const;
  void record(Due reason, const Instant& now);
  /// Whether the schedule of samples asks for one, with or without a row.
  [[nodiscard]] bool samples(const std::optional<Schedule>& schedule, const Instant& now) const;
};

}  // namespace onepass::detail
