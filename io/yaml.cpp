#include "io/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <sstream>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

using Kind = YamlNode::Kind;

std::size_t bytes_of(const YamlNode& node) {
  std::size_t bytes = 64 + node.text.size() + node.key.size() + node.origin.size();
  for (const YamlNode& child : node.children) bytes += bytes_of(child);
  return bytes;
}

std::size_t depth_of(const YamlNode& node) {
  std::size_t deepest = 0;
  for (const YamlNode& child : node.children) deepest = std::max(deepest, 1 + depth_of(child));
  return deepest;
}

bool is_utf8(std::string_view text) {
  while (!text.empty() && character_length(text) > 0) text.remove_prefix(character_length(text));
  return text.empty();
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string source, bool numbered)
      : source_(std::move(source)), numbered_(numbered) {}

  YamlNode take() { return std::move(root_); }

  [[nodiscard]] std::string origin(int line) const {
    return numbered_ ? fmt::format("{}:{}", source_, line + 1) : source_;
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp can report empty documents without end when it meets a stray character.
    if (mark.pos == last_document_) refuse(origin(mark.line), "this is not valid YAML");
    last_document_ = mark.pos;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.origin = origin(mark.line)}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(origin(mark.line), "an alias stands inside its own anchor");
    spend(bytes_of(found->second), origin(mark.line));
    check_depth(depth_of(found->second), origin(mark.line));
    add(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const std::string here = origin(mark.line);
    if (!is_utf8(value)) refuse(here, quote(value) + " is not UTF-8; save the file as UTF-8");
    if (value.find('\0') != std::string::npos) refuse(here, "a value holds a null character");
    const bool plain = tag == "?";
    if (plain && !open_.empty() && open_.back().flow && is_cut_call(value)) {
      refuse(here, quote(value) +
                       " ends at a comma, because it stands inside { } or [ ]; put the whole "
                       "expression in quotes");
    }
    add({.kind = Kind::scalar, .origin = here, .text = value}, anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(Kind::list, mark, anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(Kind::mapping, mark, anchor, style);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    YamlNode node;
    YAML::anchor_t anchor;
    bool flow;
    std::optional<YamlNode> key = {};
    std::map<std::string, std::string> origins = {};  ///< Of its own keys.
    std::vector<YamlNode> merged = {};
  };

  static bool is_cut_call(const std::string& text) {
    return std::ranges::count(text, '(') > std::ranges::count(text, ')');
  }

  [[noreturn]] static void refuse(const std::string& origin, const std::string& cause) {
    throw InputError(prefix(origin) + cause);
  }

  void spend(std::size_t bytes, const std::string& origin) {
    spent_ += bytes;
    if (spent_ <= max_yaml_bytes) return;
    refuse(origin, fmt::format("with its aliases written out, the input is over {} MiB",
                               max_yaml_bytes >> 20U));
  }

  void check_depth(std::size_t more, const std::string& origin) const {
    if (open_.size() + more <= max_yaml_depth) return;
    refuse(origin, fmt::format("the input nests more than {} deep", max_yaml_depth));
  }

  void open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    check_depth(1, origin(mark.line));
    open_.push_back(
        {{.kind = kind, .origin = origin(mark.line)}, anchor, style == YAML::EmitterStyle::Flow});
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (YamlNode& source : done.merged) {
      if (source.kind != Kind::mapping) refuse(source.origin, "'<<' merges only mappings");
      for (YamlNode& member : source.children) {
        if (done.origins.try_emplace(member.key).second)
          done.node.children.push_back(std::move(member));
      }
    }
    add(std::move(done.node), done.anchor);
  }

  void add(YamlNode node, YAML::anchor_t anchor) {
    spend(64 + node.text.size() + node.origin.size(), node.origin);
    if (anchor != YAML::NullAnchor) {
      spend(bytes_of(node), node.origin);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      if (node.kind == Kind::null) return;
      if (root_.kind != Kind::null) refuse(node.origin, "a second YAML document starts here");
      root_ = std::move(node);
      return;
    }
    Open& parent = open_.back();
    if (parent.node.kind == Kind::list) {
      parent.node.children.push_back(std::move(node));
    } else if (!parent.key) {
      if (node.kind != Kind::scalar) refuse(node.origin, "a key must be a name");
      parent.key = std::move(node);
    } else {
      node.key = parent.key->text;
      node.origin = parent.key->origin;
      parent.key.reset();
      add_member(parent, std::move(node));
    }
  }

  static void add_member(Open& parent, YamlNode node) {
    if (node.key == "<<" && node.kind == Kind::list) {
      std::ranges::move(node.children, std::back_inserter(parent.merged));
    } else if (node.key == "<<") {
      parent.merged.push_back(std::move(node));
    } else if (const auto [first, added] = parent.origins.try_emplace(node.key, node.origin);
               added) {
      parent.node.children.push_back(std::move(node));
    } else {
      refuse(node.origin, fmt::format("the key {} is repeated (first at {})", quote(node.key),
                                      printable(first->second)));
    }
  }

  std::string source_;
  bool numbered_;
  YamlNode root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, YamlNode> anchors_;
  std::size_t spent_ = 0;
  int last_document_ = -1;
};

/// What editors and web pages leave in a line may parse, as something other than was meant.
void check_lines(const std::string& text, const TreeBuilder& builder) {
  std::istringstream lines(text);
  int number = 0;
  int open_brackets = 0;
  for (std::string line; std::getline(lines, line); ++number) {
    const std::size_t start = line.find_first_not_of(" \t");
    if (start == std::string::npos || line[start] == '#') continue;
    const auto refuse = [&](const std::string& cause) {
      throw InputError(prefix(builder.origin(number)) + cause);
    };
    if (line.find('\t') < start && open_brackets <= 0) {
      refuse("the line is indented with a tab; YAML needs plain spaces");
    }
    if (line.compare(start, 2, "\xc2\xa0") == 0 ||
        line.find(":\xc2\xa0") < std::min(line.find(": "), line.find(" #"))) {
      refuse("the line has a no-break space where YAML needs a plain one");
    }
    if (line.starts_with("```")) refuse("this is a Markdown fence; remove it");
    for (const char c : line.substr(0, line.find(" #"))) {
      open_brackets += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
    }
  }
}

void emit(YAML::Emitter& out, const YamlNode& node) {
  if (node.kind == Kind::null || node.kind == Kind::scalar) {
    node.kind == Kind::null ? out << YAML::Null : out << node.text;
    return;
  }
  out << (node.kind == Kind::list ? YAML::BeginSeq : YAML::BeginMap);
  for (const YamlNode& child : node.children) {
    if (node.kind == Kind::mapping) out << YAML::Key << child.key << YAML::Value;
    emit(out, child);
  }
  out << (node.kind == Kind::list ? YAML::EndSeq : YAML::EndMap);
}

}  // namespace

const YamlNode* YamlNode::find(const std::string& name) const {
  const auto found = std::ranges::find(children, name, &YamlNode::key);
  return found == children.end() ? nullptr : &*found;
}

YamlNode parse_yaml(const std::string& text, const std::string& source, bool numbered) {
  TreeBuilder builder(source, numbered);
  if (numbered) check_lines(text, builder);
  std::istringstream stream(text);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    throw InputError(fmt::format("{}this is not valid YAML: {}",
                                 prefix(builder.origin(error.mark.line)), printable(error.msg)));
  }
  return builder.take();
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
    if (parent->kind == Kind::scalar) refuse(quote(parent->key) + " holds a value, not keys");
    auto& children = parent->children;
    auto child = std::ranges::find(children, key, &YamlNode::key);
    if (parent->kind == Kind::list) {
      std::size_t index = children.size();
      const auto parsed = std::from_chars(key.data(), key.data() + key.size(), index);
      if (parsed.ptr != key.data() + key.size() || index >= children.size()) {
        refuse(fmt::format("{} is a list of {}; pick an item by its number, from 0",
                           quote(parent->key), children.size()));
      }
      child = children.begin() + static_cast<std::ptrdiff_t>(index);
    } else if (child == children.end()) {
      if (value.kind == Kind::null) return;
      parent->kind = Kind::mapping;
      child = children.insert(child, {.origin = origin, .key = key});
    }
    if (end == equals) {
      value.key = child->key;
      *child = std::move(value);
      if (child->kind == Kind::null) children.erase(child);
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
