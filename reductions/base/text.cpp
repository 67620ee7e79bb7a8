#include "reductions/base/text.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace onepass::detail {
namespace {

constexpr std::size_t longest_quote = 80;
constexpr std::uint64_t fnv_prime = 0x100000001b3ULL;

/// Levenshtein's, with a change of case at half price.
std::size_t distance(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j < row.size(); ++j) row[j] = 2 * j;
  for (const char c : a) {
    std::size_t diagonal = row[0];
    row[0] += 2;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t change = c == b[j - 1] ? 0 : lower(c) == lower(b[j - 1]) ? 1 : 2;
      const std::size_t best = std::min({row[j] + 2, row[j - 1] + 2, diagonal + change});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

}  // namespace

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
  return "'" + printable(text.substr(0, longest_quote)) +
         (text.size() > longest_quote ? "...'" : "'");
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& names) {
  if (names.empty()) return "";
  const auto nearest = std::ranges::min_element(names, {}, [&](std::string_view name) {
    return distance(typed.substr(0, longest_quote), name.substr(0, longest_quote));
  });
  return "; did you mean " + quote(*nearest) + "?";
}

std::string prefix(const std::string& origin) {
  return origin.empty() ? "" : printable(origin) + ": ";
}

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
