#include "io/encoding.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

/// By YAML's rule: the byte-order mark, or where the zero bytes of the first character fall.
const char* wide_encoding(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\0\0"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.substr(1).starts_with("\0\0\0"sv))
    return "UTF-32LE";
  if (bytes.starts_with("\xfe\xff") || bytes[0] == '\0') return "UTF-16BE";
  return bytes.starts_with("\xff\xfe") || bytes[1] == '\0' ? "UTF-16LE" : nullptr;
}

bool convert(const char* encoding, std::string& bytes) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return false;
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  bytes = text.substr(0, text.size() - out_left);
  return in_left == 0;
}

}  // namespace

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

std::string plain_text(std::string bytes, const std::string& source) {
  if (const char* encoding = wide_encoding(bytes);
      encoding != nullptr && !convert(encoding, bytes)) {
    throw InputError(prefix(source) + "this is not a text file");
  }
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

}  // namespace onepass::detail
