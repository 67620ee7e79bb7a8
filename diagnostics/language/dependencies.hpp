#pragma once

#include <functional>

#include "diagnostics/language/expansion.hpp"

namespace onepass::detail {

/// An expression, and the functions that it can call.
struct Scoped {
  const Expression* expression;
  FindFunction function_of;
};

/// Follows the names in an expression through their definitions. `definition_of` gives a null
/// expression for a name that has none, and an empty one for a stored field or a parameter.
Dependencies find_dependencies(const Scoped& value,
                               const std::function<Scoped(const std::string&)>& definition_of);

}  // namespace onepass::detail
