#pragma once
// YAML as a plain tree that remembers where each value came from. Aliases and merge keys are
// written out, and keys are unique.

#include <cstdint>
#include <string>
#include <vector>

namespace onepass::detail {

struct YamlNode {
  enum class Kind : std::uint8_t { null, scalar, list, mapping };

  Kind kind = Kind::null;
  std::string origin = {};  ///< "file:line". In a mapping, it is the key's line.
  std::string text = {};
  std::string key = {};
  std::vector<YamlNode> children = {};

  [[nodiscard]] const YamlNode* find(const std::string& name) const;
};

constexpr std::size_t max_yaml_depth = 32;
/// Limits the tree with its aliases written out. Each key and value counts 64 bytes plus its text.
constexpr std::size_t max_yaml_bytes = std::size_t{32} << 20U;

/// These throw InputError. Origins are "source:line", or just `source` if not `numbered`.
YamlNode parse_yaml(const std::string& text, const std::string& source, bool numbered = true);
/// Applies "key.path=value". A number in the path picks an item of a list, and null removes.
void apply_setting(YamlNode& root, const std::string& setting);

std::string to_yaml(const YamlNode& root);

}  // namespace onepass::detail
