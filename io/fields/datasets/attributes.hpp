#pragma once
// Reads HDF5 attributes as other programs write them: scalars or arrays, of any numeric or string
// type. Each function returns an empty result if the attribute is missing or holds something else.

#include <hdf5.h>

#include <string>
#include <vector>

namespace onepass::detail::io {

bool has_attribute(hid_t object, const char* name);

/// A string that spells one number counts as that number.
std::vector<double> attribute_numbers(hid_t object, const char* name);

/// Trailing spaces and null characters are removed.
std::vector<std::string> attribute_texts(hid_t object, const char* name);
/// For an attribute that is a single string.
std::string attribute_text(hid_t object, const char* name);
/// attribute_text() in lower case.
std::string attribute_word(hid_t object, const char* name);

std::string lower_case(std::string text);
std::vector<std::string> split_at_spaces(const std::string& text);

}  // namespace onepass::detail::io
