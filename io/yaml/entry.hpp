#pragma once

#include <optional>
#include <string>

#include "onepass/input.hpp"

namespace onepass::detail {

/// true, yes and on, or false, no and off, in any case.
std::optional<bool> as_flag(std::string text);

/// An input's definitions, as dependencies() and stretching() take them.
std::map<std::string, Expression> functions_of(const Entry& root);
std::map<std::string, Expression> constants_and_functions(const Entry& root);

/// Reads `every`, `interval` or `times` from a mapping, and `when`. The default is every step.
Schedule schedule_of(const Entry& output);
/// Reads `sample` from the same mapping. It is empty if that is left out.
std::optional<Schedule> samples_of(const Entry& output);

}  // namespace onepass::detail
