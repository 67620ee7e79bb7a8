#pragma once
// Units of time as the CF conventions write them, such as "hours since 2000-01-01 12:00".

#include <hdf5.h>

#include <optional>
#include <string>

namespace onepass::detail::io {

/// The attributes `units` and `calendar` of a coordinate, in lower case. Either may be empty.
struct Units {
  std::string text = {};
  std::string calendar = {};

  bool operator==(const Units&) const = default;
};

Units units_of(hid_t coordinate);

/// Units of time as numbers, so that the times of different files can be compared.
struct TimeScale {
  double seconds = 1;    ///< The length of one unit.
  double day = 0;        ///< The day on which time 0 falls, counted in the calendar.
  double second = 0;     ///< The second of that day at which it falls.
  std::string calendar;  ///< Empty if there is no date to count from.

  /// Converts a time from another scale, which must have the same calendar, to this one.
  [[nodiscard]] double from(const TimeScale& other, double time) const;
};

/// Nothing for units that are not understood. These include months and years, whose lengths vary.
std::optional<TimeScale> time_scale(const Units& units);

}  // namespace onepass::detail::io
