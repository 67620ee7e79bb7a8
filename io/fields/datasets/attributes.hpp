#pragma once
// Attributes as other programs write them: of any numeric or string type, and perhaps arrays.

#include <hdf5.h>

#include <string>
#include <vector>

namespace onepass::io {

bool has_attribute(hid_t object, const char* name);

/// Its numbers, or the one that its text spells. Empty if it is absent or holds neither.
std::vector<double> attribute_numbers(hid_t object, const char* name);

/// Its strings, without padding. Empty if it is absent or holds none.
std::vector<std::string> attribute_texts(hid_t object, const char* name);
/// Empty if it is absent or is not one string.
std::string attribute_text(hid_t object, const char* name);
/// The same in lower case.
std::string attribute_word(hid_t object, const char* name);

std::string lower_case(std::string text);
std::vector<std::string> split_at_spaces(const std::string& text);

}  // namespace onepass::io
