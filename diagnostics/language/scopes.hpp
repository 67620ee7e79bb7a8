#pragma once
// Decides which terms of an expression stand within a set. In
//
//     sum(w*ddx(p) - mean(p), of=ions)
//
// w and the two calls do, so w is a column if the set has one of that name. The arguments of ddx()
// and mean() belong to the grid, as do those of every function that reads other cells.

#include <functional>

#include "diagnostics/language/syntax.hpp"

namespace onepass::detail {

/// Sets SyntaxNode::set in an expression that stands within `outer`. A term that a function's body
/// uses within several sets is repeated. `find_set` gives the number of the set that a label names.
Syntax in_scopes(Syntax syntax, int outer, const std::function<int(const SyntaxNode&)>& find_set);

}  // namespace onepass::detail
