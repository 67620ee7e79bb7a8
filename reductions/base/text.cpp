#include "reductions/base/text.hpp"

#include <algorithm>
#include <numeric>

namespace onepass::detail {

bool is_name(std::string_view text) {
  return !text.empty() && starts_name(text[0]) && std::ranges::all_of(text, continues_name);
}

std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xc2   ? 0
                             : lead < 0xe0 ? 2
                             : lead < 0xf0 ? 3
                             : lead < 0xf5 ? 4
                                           : 0;
  if (length == 0 || length > text.size()) return 0;
  unsigned code = lead & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if ((byte & 0xc0U) != 0x80) return 0;
    code = code << 6U | (byte & 0x3fU);
  }
  const unsigned least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  return code < least || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : length;
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const auto lead = static_cast<unsigned char>(text[0]);
    const bool control = length == 0 || lead < 0x20 || lead == 0x7f ||
                         (lead == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0);
    if (control) {
      safe += lead == '\n' || lead == '\t' ? ' ' : '?';
    } else {
      safe += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest_quote = 80;
  return "'" + printable(text.substr(0, longest_quote)) +
         (text.size() > longest_quote ? "...'" : "'");
}

std::string prefix(const std::string& origin) {
  return origin.empty() ? "" : printable(origin) + ": ";
}

constexpr std::uint64_t fnv_prime = 0x100000001b3ULL;

std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed) {
  return std::accumulate(bytes.begin(), bytes.end(), seed, [](std::uint64_t hash, char byte) {
    return (hash ^ static_cast<unsigned char>(byte)) * fnv_prime;
  });
}

std::uint64_t hash_of(std::uint64_t word, std::uint64_t seed) {
  for (unsigned shift = 0; shift < 64; shift += 8) {
    seed = (seed ^ (word >> shift & 0xffU)) * fnv_prime;
  }
  return seed;
}

}  // namespace onepass::detail
