// Parses text into a tree, within the limits.

#include "io/yaml/yaml.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "io/yaml/input_text.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

using Kind = YamlNode::Kind;

constexpr std::size_t bytes_a_value = 64;

std::size_t bytes_of(const YamlNode& node) {
  std::size_t bytes = bytes_a_value + node.text.size();
  for (const YamlNode& child : node.children) {
    bytes += bytes_of(child) + (node.kind == Kind::mapping ? bytes_a_value + child.key.size() : 0);
  }
  return bytes;
}

std::size_t depth_of(const YamlNode& node) {
  std::size_t deepest = 0;
  for (const YamlNode& child : node.children) deepest = std::max(deepest, 1 + depth_of(child));
  return deepest;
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
    spend(in_tree_, bytes_a_value, origin(mark.line));
    add({.origin = origin(mark.line)}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(origin(mark.line), "an alias stands inside its own anchor");
    spend(in_tree_, bytes_of(found->second), origin(mark.line));
    check_depth(depth_of(found->second), origin(mark.line));
    add(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    const std::string here = origin(mark.line);
    if (value.find('\0') != std::string::npos) refuse(here, "a value holds a null character");
    if (!is_utf8(value)) refuse(here, quote(value) + " is not UTF-8; save the file as UTF-8");
    const bool plain = tag == "?";
    if (plain && !open_.empty() && open_.back().flow && is_cut_call(value)) {
      refuse(here, quote(value) +
                       " ends at a comma, because it stands inside { } or [ ]; put the whole "
                       "expression in quotes");
    }
    spend(in_tree_, bytes_a_value + value.size(), here);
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
    std::map<std::string, std::string> origins = {};  ///< Where each key was first seen.
    std::vector<YamlNode> merged = {};
  };

  static bool is_cut_call(const std::string& text) {
    return std::ranges::count(text, '(') > std::ranges::count(text, ')');
  }

  [[noreturn]] static void refuse(const std::string& origin, const std::string& cause) {
    throw InputError(prefix(origin) + cause);
  }

  static void spend(std::size_t& spent, std::size_t bytes, const std::string& origin) {
    spent += bytes;
    if (spent <= max_yaml_bytes) return;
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
    spend(in_tree_, bytes_a_value, origin(mark.line));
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
    if (anchor != YAML::NullAnchor) {
      spend(in_anchors_, bytes_of(node), node.origin);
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
      if (node.text.starts_with("\u00a0") || node.text.find(":\u00a0") != std::string::npos) {
        refuse(node.origin, no_break_space_fault);
      }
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
  std::size_t in_tree_ = 0;
  std::size_t in_anchors_ = 0;
  int last_document_ = -1;
};

std::optional<LineFault> build(const std::string& text, TreeBuilder& builder) {
  std::istringstream stream(text);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    return LineFault{error.mark.line, error.msg};
  }
  return std::nullopt;
}

/// yaml-cpp may scan all of a [ ] or { } before it reports a value, at 300 bytes a bracket. So
/// this first parses only as much text as must exceed the limit, which takes much less memory.
void check_start(const std::string& text, const std::string& source, bool numbered) {
  std::size_t left = max_yaml_bytes / bytes_a_value;
  const auto end = std::ranges::find_if(
      text, [&](char c) { return (c == '[' || c == '{' || c == ',') && left-- == 0; });
  if (end == text.end()) return;
  TreeBuilder scratch(source, numbered);
  build({text.begin(), end}, scratch);
}

/// YAML takes a '!' before a value for a tag, and yaml-cpp reports "! a" just as it does a quoted
/// "a". An '@' is harmless wherever a '!' is mere text, and an error where it would be a tag, so
/// parsing the result finds the first tag. Types such as !!float are left as they are.
std::string with_tags_made_invalid(std::string text) {
  const auto next = [&](std::size_t at) {
    return std::min(text.find_first_not_of('\0', at + 1), text.size());
  };
  for (std::size_t at = text.find('!'); at != std::string::npos; at = text.find('!', at + 1)) {
    if (text[next(at)] == '!' && starts_name(text[next(next(at))])) {
      at = next(at);
    } else {
      text[at] = '@';
    }
  }
  return text;
}

/// YAML takes a value that starts with '[' for a list, in which `[u, v]/rho` and `[S[0, 1]]` are
/// errors.
const char* vector_hint(const std::string& text, int line) {
  std::istringstream lines(text);
  std::string faulty;
  for (int i = 0; i <= line; ++i) std::getline(lines, faulty);
  const bool has_brackets =
      faulty.find('[') != std::string::npos && faulty.find(']') != std::string::npos;
  return has_brackets ? "; if the brackets are part of an expression, put all of it in quotes" : "";
}

}  // namespace

YamlNode parse_yaml(const std::string& text, const std::string& source, bool numbered) {
  check_start(text, source, numbered);
  TreeBuilder builder(source, numbered);
  const auto refuse = [&](const LineFault& fault) {
    throw InputError(prefix(builder.origin(fault.line)) + printable(fault.cause));
  };
  const std::optional<LineFault> fault = build(text, builder);
  if (const auto pasted = fault && numbered ? first_pasting_fault(text) : std::nullopt) {
    refuse(*pasted);
  }
  if (text.find('!') != std::string::npos) {
    TreeBuilder scratch(source, numbered);
    const std::optional<LineFault> tag = build(with_tags_made_invalid(text), scratch);
    if (tag && tag != fault && tag->cause == YAML::ErrorMsg::UNKNOWN_TOKEN) {
      refuse({tag->line,
              "YAML takes a '!' before a value for a tag; write 'not' to negate a condition, '#' "
              "to start a comment, or quotes around text"});
    }
  }
  if (fault)
    refuse(
        {fault->line, "this is not valid YAML: " + fault->cause + vector_hint(text, fault->line)});
  return builder.take();
}

}  // namespace onepass::detail
