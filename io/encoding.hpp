#pragma once

#include <cstddef>
#include <string>

namespace onepass::detail {

constexpr std::size_t max_input_bytes = std::size_t{4} << 20U;

/// Throws InputError if the file cannot be read or is over the limit.
std::string read_input_file(const std::string& path);

/// Turns text as editors save it (UTF-16 or UTF-32, a byte-order mark, CRLF) into UTF-8 with line
/// feeds. Throws InputError, naming `source`, if it is not text.
std::string plain_text(std::string bytes, const std::string& source);

}  // namespace onepass::detail
