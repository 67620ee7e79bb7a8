#pragma once
// The host's clock, with an estimate of how far round-off may have moved its time. Schedules,
// from= and comparisons of t all take their tolerance from here.

#include <cstdint>
#include <optional>

#include "onepass/schedule.hpp"

namespace onepass::detail {

/// The tolerance stays below this share of a step, so that it never picks an earlier step.
constexpr double round_off_in_steps = 0.01;

/// The precision in which a host keeps its time, as far as its times so far show.
enum class Precision : std::uint8_t { unknown, float32, float64 };

/// A clock whose `dt`, if the host gave none, is taken from its previous sample. It is 0 only while
/// no step is known.
struct Instant : Clock {
  Precision precision = Precision::unknown;

  /// The host's clock `now`, read in the light of its previous sample.
  static Instant after(const std::optional<Instant>& previous, const Clock& now);

  /// Where the host stood one step earlier, going by `dt`.
  [[nodiscard]] Instant step_before() const { return {{step - 1, time - dt, dt}, precision}; }
  /// The tolerance, as a share of the time.
  [[nodiscard]] double round_off() const;
  /// The tolerance, in units of time.
  [[nodiscard]] double tolerance() const;
  /// Whether the time is at or after `target`, within the tolerance.
  [[nodiscard]] bool reached(double target) const { return time + tolerance() >= target; }
};

}  // namespace onepass::detail
