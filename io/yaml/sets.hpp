#pragma once
// The sets of diagnostics that ship with onepass. They are the files in io/sets/, which the build
// copies into the library.

#include <string>
#include <vector>

#include "onepass/input.hpp"

namespace onepass::detail {

// These take one of set_names().

/// A set's own text, with that of the sets that it includes.
std::string text_of_set(const std::string& set);
/// Its own diagnostics.
std::vector<Builtin> diagnostics_of_set(const std::string& set);
/// Gives a service all its definitions as built-ins, except where it has a built-in of that name.
void add_set(Service& service, const std::string& set);

}  // namespace onepass::detail
