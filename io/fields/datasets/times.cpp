#include "io/fields/datasets/times.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <sstream>

#include "io/fields/datasets/dimensions.hpp"
#include "io/fields/datasets/objects.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {
namespace {

constexpr double seconds_a_day = 86400;

std::optional<double> seconds_in(const std::string& unit) {
  const auto is = [&](const std::string& name) { return unit == name || unit == name + "s"; };
  if (is("ns") || is("nanosecond")) return 1e-9;
  if (is("us") || is("microsecond")) return 1e-6;
  if (is("ms") || is("millisecond")) return 1e-3;
  if (is("s") || is("sec") || is("second")) return 1;
  if (is("min") || is("minute")) return 60;
  if (is("h") || is("hr") || is("hour")) return 3600;
  if (is("d") || is("day")) return seconds_a_day;
  return std::nullopt;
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

/// The groups that hold an object, from the nearest to the root.
std::vector<std::string> groups_around(hid_t object) {
  std::vector<std::string> groups{group_of(path_of(object))};
  while (groups.back() != "/") groups.push_back(group_of(groups.back()));
  return groups;
}

/// Throws InputError unless the numbers are one number of the right kind.
double clock_value(const std::vector<double>& numbers, const std::string& name,
                   const std::string& file) {
  const bool whole = name == "step";
  if (numbers.size() == 1 && std::isfinite(numbers[0]) &&
      (!whole || (numbers[0] == std::floor(numbers[0]) && std::abs(numbers[0]) <= 0x1p53))) {
    return numbers[0];
  }
  throw InputError(fmt::format("the '{}' of '{}' is not one {} number", name, printable(file),
                               whole ? "whole" : "finite"));
}

/// Fills in what `times` still lacks from the attributes of a dataset or a group.
void read_clock_attributes(hid_t object, const std::string& file, Times& times) {
  const auto number = [&](const char* name) -> std::optional<double> {
    const std::vector<double> found = attribute_numbers(object, name);
    if (!found.empty()) return clock_value(found, name, file);
    if (has_attribute(object, name)) times.unreadable = name;
    return std::nullopt;
  };
  if (const auto step = times.step ? std::nullopt : number("step"))
    times.step = static_cast<std::int64_t>(*step);
  for (const char* name : {"time", "Time"}) {
    if (const auto time = times.values.empty() ? number(name) : std::nullopt)
      times.values = {*time * number("timeUnitSI").value_or(1)};
  }
}

/// openPMD keeps step 100 in the group /data/100.
std::optional<std::int64_t> openpmd_step(hid_t object) {
  const std::string path = path_of(object);
  const std::string_view base = "/data/";
  std::int64_t step = 0;
  const bool found =
      path.starts_with(base) && H5Aexists_by_name(object, "/", "openPMD", H5P_DEFAULT) > 0 &&
      std::from_chars(path.data() + base.size(), path.data() + path.size(), step).ec == std::errc();
  return found ? std::optional(step) : std::nullopt;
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

std::optional<hdf5::Handle> find_time_variable(hid_t object, std::int64_t count) {
  std::vector<std::string> names{"time", "Time", "times", "t"};
  // CF lists here the coordinates that are no dimension, such as the one time of a field.
  for (const auto& [name, listed] : listed_coordinates(object)) {
    if (units_of(listed).text.find(" since ") != std::string::npos) names.push_back(name);
  }
  for (const std::string& group : groups_around(object)) {
    for (const std::string& name : names) {
      auto list = find_dataset(object, group + name);
      if (!list) continue;
      const hdf5::Shape shape = hdf5::shape_of(*list);
      if (shape != hdf5::Shape(1, count) && !(shape.empty() && count == 1)) continue;
      // As a field, t is often the temperature.
      if ((name != "t" || is_coordinate(*list)) && !read_coordinate(*list).empty()) return list;
    }
  }
  return std::nullopt;
}

Times times_of(hid_t object, const std::string& file, Times times) {
  if (const auto list =
          times.values.empty() ? find_time_variable(object, times.count) : std::nullopt) {
    times.values = read_coordinate(*list);
    times.units = units_of(*list);
  }
  if (!std::ranges::all_of(times.values, [](double value) { return std::isfinite(value); })) {
    throw InputError(
        fmt::format("'{}' has a time that is missing or not finite; save it without that one",
                    printable(file)));
  }
  if (times.count > 1) return times;
  times.step = openpmd_step(object);
  read_clock_attributes(object, file, times);
  for (const std::string& path : groups_around(object)) {
    if (const auto group = find_group(object, path)) read_clock_attributes(*group, file, times);
  }
  return times;
}

}  // namespace onepass::detail::io
