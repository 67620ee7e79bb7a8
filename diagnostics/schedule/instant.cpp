#include "diagnostics/schedule/instant.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "reductions/base/float_mode.hpp"

namespace onepass {
namespace detail {
namespace {

/// A time in double precision is a long sum. Ten million additions err by about this share of
/// their total at worst.
constexpr double float64_sum_error = 1e-9;
/// Until a step is known, a wider tolerance than a few roundings could span many steps.
constexpr double few_roundings = 4 * std::numeric_limits<double>::epsilon();

bool fits_in_bits(double value, int bits) {
  int exponent = 0;
  const double digits = std::ldexp(std::frexp(value, &exponent), bits);
  return digits == std::floor(digits);
}

/// Whole numbers and short fractions such as 0.25 are exact in any precision, and so say nothing.
Precision precision_of(double time) {
  constexpr int float32_bits = std::numeric_limits<float>::digits;
  if (time == std::floor(time) || fits_in_bits(time, float32_bits - 4)) return Precision::unknown;
  return fits_in_bits(time, float32_bits) ? Precision::float32 : Precision::float64;
}

}  // namespace

Instant Instant::after(const std::optional<Instant>& previous, const Clock& now) {
  Instant instant{now, previous ? previous->precision : Precision::unknown};
  if (instant.precision != Precision::float64) {
    instant.precision = std::max(instant.precision, precision_of(now.time));
  }
  if (now.dt > 0) return instant;
  instant.dt = previous ? previous->dt : 0;
  if (previous && now.time > previous->time && (now.step > previous->step || now.replayed)) {
    const double steps = static_cast<double>(now.step) - static_cast<double>(previous->step);
    instant.dt = (now.time - previous->time) / std::max(steps, 1.0);
  }
  return instant;
}

double Instant::round_off() const {
  if (!(dt > 0)) return few_roundings;
  const double steps = std::max(std::abs(time) / dt, 1.0);
  // In single precision, each addition of a step rounds noticeably.
  const double error = precision == Precision::float32
                           ? steps * std::numeric_limits<float>::epsilon()
                           : float64_sum_error;
  return std::min(error, round_off_in_steps / steps);
}

// A time that passes through 0 still has the round-off of its steps.
double Instant::tolerance() const { return round_off() * std::max(std::abs(time), dt); }

}  // namespace detail

bool Clock::reached(double target) const {
  const detail::DefaultFloatMode mode;
  return detail::Instant{*this}.reached(target);
}

}  // namespace onepass
