#include "io/yaml/input_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {

std::string read_input_file(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) throw InputError(quote(path) + " is a folder");
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    const std::string cause = std::generic_category().message(errno);
    throw InputError(fmt::format("cannot read {}: {}", quote(path), cause));
  }
  std::string bytes(max_input_bytes + 1, '\0');
  file.read(bytes.data(), std::ssize(bytes));
  bytes.resize(file.gcount());
  if (bytes.size() > max_input_bytes) {
    throw InputError(fmt::format("{} is over the limit of {} MiB for an input", quote(path),
                                 max_input_bytes >> 20U));
  }
  return bytes;
}

std::string with_plain_lines(const std::string& bytes, const std::string& source) {
  if (bytes.find(std::string(8, '\0')) != std::string::npos) {
    throw InputError(prefix(source) + "it holds a stretch of zero bytes; is this a YAML file?");
  }
  if (bytes.find('\0') != std::string::npos) return bytes;
  std::string text;
  std::size_t line = 1;
  for (std::string_view rest = bytes; !rest.empty(); rest.remove_prefix(1)) {
    char c = rest[0];
    if (rest.starts_with("\xef\xbb\xbf") && (text.empty() || text.back() == '\n')) {
      rest.remove_prefix(2);
      continue;
    }
    if (rest == "\x1a") break;  // The end-of-file mark of DOS.
    if (rest.starts_with("\r\n") || rest.starts_with("\r\r\n")) continue;
    if (c == '\r') c = '\n';
    if (c == '\n') ++line;
    if (static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t') {
      throw InputError(fmt::format("{}:{}: a control character ({:#04x}); is this a YAML file?",
                                   printable(source), line, static_cast<int>(c)));
    }
    text += c;
  }
  return text;
}

std::optional<LineFault> first_pasting_fault(std::string text) {
  std::erase(text, '\0');
  std::erase(text, '\xc2');  // What is left of a no-break space is the same in every encoding.
  std::istringstream lines(text);
  int number = 0;
  int open_brackets = 0;
  for (std::string line; std::getline(lines, line); ++number) {
    const std::size_t start = line.find_first_not_of(" \t\r\xfe\xff");
    if (start == std::string::npos || line[start] == '#') continue;
    if (line.find('\t') < start && open_brackets <= 0) {
      return LineFault{number, "the line is indented with a tab; YAML needs plain spaces"};
    }
    if (line[start] == '\xa0' || line.find(":\xa0") < std::min(line.find(": "), line.find(" #"))) {
      return LineFault{number, no_break_space_fault};
    }
    if (line.compare(start, 3, "```") == 0) {
      return LineFault{number, "this is a Markdown fence; remove it"};
    }
    for (const char c : line.substr(0, line.find(" #"))) {
      open_brackets += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
    }
  }
  return std::nullopt;
}

bool is_utf8(std::string_view text) {
  while (!text.empty() && text[0] != '\0' && character_length(text) > 0) {
    text.remove_prefix(character_length(text));
  }
  return text.empty();
}

}  // namespace onepass::detail
