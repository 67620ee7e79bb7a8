#include "io/yaml/includes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <sstream>
#include <utility>

#include "diagnostics/language/suggestion.hpp"
#include "io/yaml/entry.hpp"
#include "io/yaml/input_text.hpp"
#include "io/yaml/sets.hpp"
#include "onepass/collective.hpp"
#include "reductions/base/text.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::detail {
namespace {

namespace fs = std::filesystem;
using Kind = YamlNode::Kind;

constexpr std::array<const char*, 4> sections{"constants", "functions", "fields", "diagnostics"};

[[noreturn]] void refuse(const YamlNode& at, const std::string& cause) {
  throw InputError(prefix(at.origin) + cause);
}

bool is_section(const YamlNode& node) { return std::ranges::count(sections, node.key) > 0; }

/// Finds a member of a mapping, or adds it.
YamlNode& member_of(YamlNode& parent, const std::string& key) {
  parent.kind = Kind::mapping;
  const auto found = std::ranges::find(parent.children, key, &YamlNode::key);
  return found != parent.children.end()
             ? *found
             : parent.children.emplace_back(YamlNode{.origin = parent.origin, .key = key});
}

void write_lists_as_vectors(YamlNode& root) {
  const auto rewrite = [](YamlNode& value) {
    if (value.kind == Kind::list)
      value = {Kind::scalar, value.origin, expression_text(value), value.key};
  };
  for (YamlNode& section : root.children) {
    if (!is_section(section) || section.kind != Kind::mapping) continue;
    for (YamlNode& entry : section.children) {
      rewrite(entry);
      if (entry.find("value") != nullptr) rewrite(member_of(entry, "value"));
    }
  }
}

/// Whether a diagnostic's entry only switches one on or off, or gives it units.
bool is_switch(const YamlNode& entry) {
  return entry.kind == Kind::mapping ? entry.find("value") == nullptr
                                     : as_flag(entry.text).has_value();
}

/// Gives a switch the value and details of the included diagnostic that it switches.
void complete_switch(YamlNode& own, const YamlNode& included) {
  const YamlNode given = std::exchange(own, included);
  if (included.kind == Kind::scalar) {
    own.text.clear();
    member_of(own, "value") = {Kind::scalar, included.origin, included.text, "value"};
  }
  const std::string enabled = given.kind == Kind::scalar ? given.text : "true";
  member_of(own, "enabled") = {Kind::scalar, given.origin, enabled, "enabled"};
  for (const YamlNode& detail : given.children) member_of(own, detail.key) = detail;
}

std::string as_comment(const std::string& name, const std::string& text) {
  std::string comment = fmt::format("\n# Included from {}:\n", printable(name));
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) comment += "#   " + line + "\n";
  return comment;
}

class Merger {
 public:
  explicit Merger(InputState& state) : state_(state) {}

  /// Adds the definitions that a file includes to its tree. Returns their names.
  std::set<std::string> merge_into(YamlNode& root, const std::string& path) {
    write_lists_as_vectors(root);
    const YamlNode* list = root.find("include");
    if (list == nullptr || list->kind == Kind::null) return {};
    std::vector<YamlNode> files;
    for (const YamlNode& item : list->kind == Kind::list ? list->children : std::vector{*list}) {
      if (item.kind != Kind::scalar) refuse(item, "include: expected the name of a set or a file");
      if (std::ranges::count(set_names(), item.text) > 0) {
        add_set_name(item.text);
      } else {
        files.push_back(read(item, fs::path(path).parent_path() / item.text));
      }
    }
    return add_definitions(root, files);
  }

 private:
  void add_set_name(const std::string& set) {
    if (std::ranges::count(state_.sets, set) > 0) return;
    state_.sets.push_back(set);
    state_.text += as_comment(set, text_of_set(set));
  }

  /// Only rank 0 looks at the file system.
  std::string real_path(const YamlNode& item, const std::string& path) {
    std::string real;
    together(state_.comm, [&] {
      if (rank_in(state_.comm) != 0) return;
      std::error_code error;
      state_.watch->note(path);  // It may be made after the input that names it is saved.
      real = fs::canonical(path, error);
      if (error) {
        refuse(item, fmt::format("include: {} is neither a set ({}) nor a file: {}{}", quote(path),
                                 fmt::join(set_names(), ", "), error.message(),
                                 suggestion(item.text, set_names())));
      }
      if (fs::equivalent(path, state_.path, error)) real = state_.path;
    });
    broadcast(state_.comm, real);
    return real;
  }

  YamlNode read(const YamlNode& item, const std::string& path) {
    const std::string real = real_path(item, path);
    if (real == state_.path || std::ranges::count(open_, real) > 0)
      refuse(item,
             fmt::format("include: {} includes this file, so they form a cycle", quote(path)));
    if (++files_read_ > max_included_files)
      refuse(item, fmt::format("include: there are more than {} files", max_included_files));
    std::string text;
    try {
      text = read_together(state_, path);
    } catch (const InputError& error) {
      refuse(item, std::string("include: ") + error.what());
    }
    YamlNode root = parse_yaml(text, path);
    check_sections(item, root);
    if (state_.files.try_emplace(real, InputState::FileUse{"an included file", false}).second)
      state_.text += as_comment(path, is_utf8(text) ? text : to_yaml(root));
    open_.push_back(real);
    merge_into(root, path);
    open_.pop_back();
    return root;
  }

  /// The file may be a whole input, so other keys are left aside, unless they look mistyped.
  static void check_sections(const YamlNode& item, const YamlNode& root) {
    const std::vector<std::string> names{"include", sections[0], sections[1], sections[2],
                                         sections[3]};
    bool has_one = false;
    for (const YamlNode& section : root.children) {
      const bool is_known = std::ranges::count(names, section.key) > 0;
      const std::string hint = is_known ? "" : suggestion(section.key, names);
      if (hint.find("did you mean") != std::string::npos)
        refuse(section, "unknown key " + quote(section.key) + hint);
      if (is_section(section) && section.kind != Kind::mapping && section.kind != Kind::null)
        refuse(section, section.key + ": expected lines of the form 'name: value'");
      has_one |= is_known;
    }
    if (!has_one) {
      refuse(item, fmt::format("include: {} has none of {}", quote(item.text),
                               fmt::join(sections, ", ")));
    }
  }

  static std::set<std::string> add_definitions(YamlNode& root, const std::vector<YamlNode>& files) {
    std::map<std::string, YamlNode*> own_switches;
    std::set<std::string> own;
    for (YamlNode& section : root.children) {
      if (!is_section(section)) continue;
      // Whoever reads the section says what is wrong with it.
      if (section.kind != Kind::mapping && section.kind != Kind::null) return {};
      for (YamlNode& entry : section.children) {
        own.insert(key_of_name(entry.key));
        if (section.key == "diagnostics" && is_switch(entry)) own_switches[entry.key] = &entry;
      }
    }
    std::map<std::string, const YamlNode*> taken;
    std::vector<std::pair<std::string, const YamlNode*>> added;
    for (const YamlNode& file : files) {
      for (const YamlNode& section : file.children) {
        for (const YamlNode& entry :
             is_section(section) ? std::span(section.children) : std::span<const YamlNode>{}) {
          const std::string name = key_of_name(entry.key);
          const bool is_switched =
              section.key == "diagnostics" && own_switches.contains(name) && !is_switch(entry);
          if (own.contains(name) && !is_switched) continue;
          const auto [first, is_new] = taken.try_emplace(name, &entry);
          if (!is_new) {
            check_same(*first->second, entry);
          } else if (is_switched) {
            complete_switch(*own_switches.at(name), entry);
          } else {
            added.emplace_back(section.key, &entry);
          }
        }
      }
    }
    std::set<std::string> names;
    for (const auto& [key, entry] : added) {
      YamlNode& section = member_of(root, key);
      section.kind = Kind::mapping;
      section.children.push_back(*entry);
      if (key != "diagnostics" || !is_switch(*entry)) names.insert(entry->key);
    }
    return names;
  }

  static void check_same(const YamlNode& first, const YamlNode& second) {
    if (first.key == second.key && to_yaml(first) == to_yaml(second)) return;
    refuse(second, fmt::format("{} has another definition at {}; to settle which one holds, define "
                               "it in the file that includes both",
                               quote(second.key), printable(first.origin)));
  }

  InputState& state_;
  std::vector<std::string> open_;
  std::size_t files_read_ = 0;
};

}  // namespace

std::string read_together(InputState& state, const std::string& path) {
  std::string text;
  together(state.comm, [&] {
    if (rank_in(state.comm) != 0) return;
    state.watch->note(path);
    text = with_plain_lines(read_input_file(path), path);
  });
  broadcast(state.comm, text);
  return state.bytes_of_files[path] = text;
}

void merge_includes(InputState& state) {
  state.included = Merger(state).merge_into(state.root, state.path);
}

std::string expression_text(const YamlNode& value) {
  if (value.kind == Kind::scalar) return value.text;
  if (value.kind != Kind::list) refuse(value, "each item of a vector must be an expression");
  std::vector<std::string> items;
  std::ranges::transform(value.children, std::back_inserter(items), expression_text);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace onepass::detail
