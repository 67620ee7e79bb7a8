#pragma once
// Finds the times at which a field was saved, and reads their units as the CF conventions write
// them, such as "hours since 2000-01-01 12:00".

#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/hdf5.hpp"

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

struct Times {
  std::int64_t count = 1;           ///< How many times the file has the field for.
  std::vector<double> values = {};  ///< The times, or empty if the file does not say.
  Units units = {};
  std::optional<std::int64_t> step = {};
  /// An attribute that should give the time or the step, but holds no number: a date, say.
  std::string unreadable = {};
};

/// Finds a dataset of `count` times, such as /time, in the nearest group that holds the object.
std::optional<hdf5::Handle> find_time_variable(hid_t object, std::int64_t count);

/// The times of a group or a dataset. They come from the first of these that exists: `times`, which
/// is what a dataset's time dimension says; a dataset of times; and the attribute `time` of the
/// object or of a group that holds it. Throws InputError, naming the file, for a time or a step
/// that makes no sense.
Times times_of(hid_t object, const std::string& file, Times times = {});

}  // namespace onepass::detail::io
