#include "io/yaml/sets.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "diagnostics/language/constants.hpp"
#include "io/yaml/yaml.hpp"

namespace onepass::detail {

/// The path and the text of each. The build generates this.
const std::vector<std::pair<const char*, const char*>>& embedded_sets();

namespace {

std::string own_text(const std::string& set) {
  const std::vector<std::string> names = set_names();
  return embedded_sets().at(std::ranges::find(names, set) - names.begin()).second;
}

YamlNode parsed(const std::string& set) { return parse_yaml(own_text(set), set); }

Builtin builtin_of(const YamlNode& entry) {
  if (entry.kind != YamlNode::Kind::mapping) return {entry.key, entry.text, ""};
  return {entry.key, entry.find("value")->text, entry.find("description")->text};
}

}  // namespace

std::string text_of_set(const std::string& set) {
  const YamlNode root = parsed(set);
  const YamlNode* included = root.find("include");
  return own_text(set) + (included == nullptr ? "" : "\n" + text_of_set(included->text));
}

std::vector<Builtin> diagnostics_of_set(const std::string& set) {
  const YamlNode root = parsed(set);
  std::vector<Builtin> all;
  std::ranges::transform(root.find("diagnostics")->children, std::back_inserter(all), builtin_of);
  return all;
}

void add_set(Service& service, const std::string& set) {
  std::set<std::string> taken;
  for (const Builtin& builtin : service.builtins()) taken.insert(builtin.name);
  const YamlNode root = parsed(set);
  for (const YamlNode& section : root.children) {
    for (const YamlNode& entry : section.children) {
      const auto [name, expression, description] = builtin_of(entry);
      if (!taken.contains(key_of_name(name)))
        service.add_builtin(name, {expression, entry.origin}, {.description = description});
    }
  }
  if (const YamlNode* included = root.find("include")) add_set(service, included->text);
}

}  // namespace onepass::detail

std::vector<std::string> onepass::set_names() {
  std::vector<std::string> names;
  for (const auto& file : detail::embedded_sets())
    names.push_back(std::filesystem::path(file.first).stem());
  return names;
}
