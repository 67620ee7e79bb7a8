// Searches, edits and writes a tree.

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>

#include "io/yaml/yaml.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

void emit(YAML::Emitter& out, const YamlNode& node) {
  if (node.kind == YamlNode::Kind::null || node.kind == YamlNode::Kind::scalar) {
    node.kind == YamlNode::Kind::null ? out << YAML::Null : out << node.text;
    return;
  }
  out << (node.kind == YamlNode::Kind::list ? YAML::BeginSeq : YAML::BeginMap);
  for (const YamlNode& child : node.children) {
    if (node.kind == YamlNode::Kind::mapping) out << YAML::Key << child.key << YAML::Value;
    emit(out, child);
  }
  out << (node.kind == YamlNode::Kind::list ? YAML::EndSeq : YAML::EndMap);
}

}  // namespace

const YamlNode* YamlNode::find(const std::string& name) const {
  const auto found = std::ranges::find(children, name, &YamlNode::key);
  return found == children.end() ? nullptr : &*found;
}

void apply_setting(YamlNode& root, const std::string& setting) {
  const std::size_t equals = setting.find('=');
  const std::string origin = "--set " + setting.substr(0, equals);
  const auto refuse = [&](const std::string& cause) { throw InputError(prefix(origin) + cause); };
  if (equals == std::string::npos || equals + 1 == setting.size()) {
    refuse("expected key.path=value; the value null removes a key");
  }
  YamlNode value = parse_yaml(setting.substr(equals + 1), origin, false);
  YamlNode* parent = &root;
  std::size_t depth = 0;
  for (std::size_t start = 0;;) {
    const std::size_t end = std::min(setting.find('.', start), equals);
    const std::string key = setting.substr(start, end - start);
    if (key.empty() || ++depth > max_yaml_depth) refuse("that is not a path of keys");
    if (parent->kind == YamlNode::Kind::scalar)
      refuse(quote(parent->key) + " holds a value, not keys");
    auto& children = parent->children;
    auto child = std::ranges::find(children, key, &YamlNode::key);
    if (parent->kind == YamlNode::Kind::list) {
      std::size_t index = children.size();
      const auto parsed = std::from_chars(key.data(), key.data() + key.size(), index);
      if (parsed.ptr != key.data() + key.size() || index >= children.size()) {
        refuse(fmt::format("{} is a list of {}; pick an item by its number, from 0",
                           quote(parent->key), children.size()));
      }
      child = children.begin() + static_cast<std::ptrdiff_t>(index);
    } else if (child == children.end()) {
      if (value.kind == YamlNode::Kind::null) return;
      parent->kind = YamlNode::Kind::mapping;
      child = children.insert(child, {.origin = origin, .key = key});
    }
    if (end == equals) {
      value.key = child->key;
      *child = std::move(value);
      if (child->kind == YamlNode::Kind::null) children.erase(child);
      return;
    }
    parent = &*child;
    start = end + 1;
  }
}

std::string to_yaml(const YamlNode& root) {
  YAML::Emitter out;
  emit(out, root);
  return std::string(out.c_str()) + "\n";
}

}  // namespace onepass::detail
