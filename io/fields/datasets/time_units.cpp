#include "io/fields/datasets/time_units.hpp"

#include <chrono>
#include <map>
#include <sstream>

#include "io/fields/datasets/attributes.hpp"

namespace onepass::detail::io {
namespace {

constexpr double seconds_a_day = 86400;

std::optional<double> seconds_in(std::string unit) {
  static const std::map<std::string, double> lengths{{"ns", 1e-9},
                                                     {"nanosecond", 1e-9},
                                                     {"us", 1e-6},
                                                     {"microsecond", 1e-6},
                                                     {"ms", 1e-3},
                                                     {"millisecond", 1e-3},
                                                     {"s", 1},
                                                     {"sec", 1},
                                                     {"second", 1},
                                                     {"min", 60},
                                                     {"minute", 60},
                                                     {"h", 3600},
                                                     {"hr", 3600},
                                                     {"hour", 3600},
                                                     {"d", seconds_a_day},
                                                     {"day", seconds_a_day}};
  if (!lengths.contains(unit) && unit.ends_with('s')) unit.pop_back();
  return lengths.contains(unit) ? std::optional(lengths.at(unit)) : std::nullopt;
}

/// Sets the scale's day, and its calendar under one name for all synonyms. Returns false for an
/// unknown calendar or an impossible date.
bool set_date(TimeScale& scale, const std::string& calendar, int year, unsigned month,
              unsigned day) {
  const auto gregorian = [&](int in_year) {
    const std::chrono::sys_days date =
        std::chrono::year(in_year) / std::chrono::month(month) / std::chrono::day(day);
    return static_cast<double>(date.time_since_epoch().count());
  };
  // The standard calendar is the Julian one until 1582.
  const bool standard = calendar.empty() || calendar == "standard" || calendar == "gregorian";
  if (calendar == "proleptic_gregorian" || (standard && year > 1582)) {
    scale.calendar = "gregorian";
    scale.day = gregorian(year);
  } else if (calendar == "noleap" || calendar == "365_day") {
    scale.calendar = "noleap";
    scale.day = 365.0 * year + gregorian(1970);
  } else if (calendar == "360_day") {
    scale.calendar = calendar;
    scale.day = 360.0 * year + 30.0 * month + day;
  }
  return !scale.calendar.empty() && month >= 1 && month <= 12 && day >= 1 && day <= 31;
}

}  // namespace

Units units_of(hid_t coordinate) {
  return {attribute_word(coordinate, "units"), attribute_word(coordinate, "calendar")};
}

double TimeScale::from(const TimeScale& other, double time) const {
  const double later = (other.day - day) * seconds_a_day + (other.second - second);
  return (later + time * other.seconds) / seconds;
}

std::optional<TimeScale> time_scale(const Units& units) {
  std::istringstream text(units.text);
  std::string unit;
  std::string since;
  text >> unit >> since;
  const std::optional<double> seconds = seconds_in(unit);
  if (!seconds) return std::nullopt;
  TimeScale scale;
  scale.seconds = *seconds;
  if (since.empty()) return scale;

  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  char dash = 0;
  if (since != "since" || !(text >> year >> dash >> month >> dash >> day) ||
      !set_date(scale, units.calendar, year, month, day)) {
    return std::nullopt;
  }
  // The hours follow a space or a T, and the minutes and seconds a colon each.
  for (const double length : {3600, 60, 1}) {
    const int separator = text.peek();
    if (length == 3600 ? separator != ' ' && separator != 't' : separator != ':') break;
    text.ignore();
    if (double count = 0; text.peek() >= '0' && text.peek() <= '9' && text >> count)
      scale.second += count * length;
  }
  std::string zone;
  std::getline(text >> std::ws, zone);
  const bool universal =
      zone == "z" || zone == "utc" || zone.find_first_not_of("+-0:") == std::string::npos;
  return universal ? std::optional(scale) : std::nullopt;
}

}  // namespace onepass::detail::io
