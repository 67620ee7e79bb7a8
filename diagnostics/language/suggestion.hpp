#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace onepass::detail {

/// "; did you mean 'x'?", where x is among `names` and is a synonym or a near spelling of what was
/// typed. Otherwise nothing. Within a definition, pass its name as `except`.
std::string suggestion(std::string_view typed, const std::vector<std::string>& names,
                       std::string_view except = {});

}  // namespace onepass::detail
