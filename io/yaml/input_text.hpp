#pragma once
// Reads an input's bytes, and cleans up what editors and web pages leave in them. yaml-cpp decodes
// them.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace onepass::detail {

constexpr std::size_t max_input_bytes = std::size_t{4} << 20U;

/// Throws InputError if the file cannot be read or is over the limit.
std::string read_input_file(const std::string& path);

/// Ends lines with line feeds, and drops byte-order marks, as concatenated files have. UTF-16 and
/// UTF-32, whose zero bytes show that a byte is not a character, pass unchanged. Throws InputError,
/// naming `source`, for what is not text.
std::string with_plain_lines(const std::string& bytes, const std::string& source);

struct LineFault {
  int line;  ///< From 0.
  std::string cause;

  bool operator==(const LineFault&) const = default;
};

constexpr const char* no_break_space_fault =
    "the line has a no-break space where YAML needs a plain one";

/// The likely reason why a text does not parse: a tab, a no-break space or a Markdown fence.
std::optional<LineFault> first_pasting_fault(std::string text);

/// Whether the text is valid UTF-8 with no null character.
bool is_utf8(std::string_view text);

}  // namespace onepass::detail
