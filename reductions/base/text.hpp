#pragma once
// Helpers for messages about what a user typed.

#include <cstdint>
#include <string>
#include <string_view>

namespace onepass::detail {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
constexpr bool continues_name(char c) { return starts_name(c) || is_digit(c); }
bool is_name(std::string_view text);

/// The length of the UTF-8 character that `text` starts with, or 0 if it is not valid.
std::size_t character_length(std::string_view text);

/// Replaces control characters and invalid UTF-8, which a terminal could take for commands.
std::string printable(std::string_view text);

/// Printable, shortened if long, and in single quotes.
std::string quote(std::string_view text);

/// "origin: ", or nothing if there is no origin.
std::string prefix(const std::string& origin);

/// 64-bit FNV-1a. Files keep these values, so it must never change.
std::uint64_t hash_of(std::string_view bytes, std::uint64_t seed = 0xcbf29ce484222325ULL);
std::uint64_t hash_of(std::uint64_t word, std::uint64_t seed);

}  // namespace onepass::detail
