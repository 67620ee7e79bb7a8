#pragma once

#include <functional>

#include "diagnostics/language/expansion.hpp"

namespace onepass::detail {

/// Follows the names in an expression through their definitions. `definition_of` returns null for a
/// name that has none, and an empty expression for a stored field or a parameter.
Dependencies find_dependencies(
    const Expression& value,
    const std::function<const Expression*(const std::string&)>& definition_of,
    const FindFunction& function_of);

}  // namespace onepass::detail
