#pragma once

#include <optional>
#include <string>

#include "onepass/input.hpp"

namespace onepass::detail {

/// true, yes and on, or false, no and off, in any case.
std::optional<bool> as_flag(std::string text);

/// Reads `every` or `interval` from a mapping. With neither, the schedule is every step.
Schedule schedule_of(const Entry& output);

}  // namespace onepass::detail
