#include "io/series/origin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <set>

#include "io/yaml/yaml.hpp"
#include "onepass/error.hpp"
#include "onepass/expression.hpp"

namespace onepass::detail {
namespace {

template <class T>
T property_or(const hdf5::Properties& root, const std::string& name, T otherwise) {
  const auto found = root.find(name);
  const T* value = found == root.end() ? nullptr : std::get_if<T>(&found->second);
  return value == nullptr ? otherwise : *value;
}

const YamlNode& member(const YamlNode& node, const std::string& key) {
  static const YamlNode absent;
  const YamlNode* found = node.kind == YamlNode::Kind::mapping ? node.find(key) : nullptr;
  return found == nullptr ? absent : *found;
}

/// Compares two parts of inputs. Keys may come in any order, and a single value equals a list whose
/// items all have that value.
bool alike(const YamlNode& a, const YamlNode& b) {
  using Kind = YamlNode::Kind;
  if (a.kind == Kind::scalar && b.kind == Kind::list) return alike(b, a);
  if (a.kind == Kind::list && b.kind == Kind::scalar) {
    return std::ranges::all_of(a.children, [&](const YamlNode& item) { return alike(item, b); });
  }
  if (a.kind != b.kind || a.children.size() != b.children.size()) return false;
  if (a.kind == Kind::list) return std::ranges::equal(a.children, b.children, alike);
  return a.text == b.text && std::ranges::all_of(a.children, [&](const YamlNode& child) {
           return alike(child, member(b, child.key));
         });
}

/// The names that a value of an input uses. One that is no expression, such as a path, uses none.
std::set<std::string> names_used_by(const std::string& text) {
  try {
    return text.empty() ? std::set<std::string>{} : dependencies(text).names;
  } catch (const InputError&) {
    return {};
  }
}

/// Compares part `a` of the input `then` with part `b` of `now`, and the constants and fields that
/// those parts use.
bool alike_in(const YamlNode& then, const YamlNode& now, const YamlNode& a, const YamlNode& b) {
  std::set<std::string> seen;
  for (std::vector<const YamlNode*> open{&a}; !open.empty();) {
    const YamlNode& node = *open.back();
    open.pop_back();
    for (const YamlNode& child : node.children) open.push_back(&child);
    for (const std::string& name : names_used_by(node.text)) {
      if (!seen.insert(name).second) continue;
      for (const char* section : {"constants", "fields"}) {
        open.push_back(&member(member(then, section), name));
        if (!alike(*open.back(), member(member(now, section), name))) return false;
      }
    }
  }
  return alike(a, b);
}

/// A series of release 0.1 has no run id, so it is recognised by its input. A changed `initial` or
/// a renamed checkpoint may be a resume or another run. One of the two changes is allowed, and only
/// if the series ends where the checkpoint does.
bool same_run(const YamlNode& then, const YamlNode& now, bool ends_there) {
  const auto same = [&](const char* section) {
    return alike_in(then, now, member(then, section), member(now, section));
  };
  for (const char* key : {"cells", "lower", "upper", "order"}) {
    if (!alike_in(then, now, member(member(then, "grid"), key), member(member(now, "grid"), key))) {
      return false;
    }
  }
  const bool same_checkpoint = same_file(member(member(then, "checkpoint"), "file").text,
                                         member(member(now, "checkpoint"), "file").text);
  return same("model") &&
         (ends_there ? same_checkpoint || same("initial") : same_checkpoint && same("initial"));
}

}  // namespace

std::string new_run_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

std::string run_id_of(const hdf5::Properties& root) {
  return property_or<std::string>(root, "run_id", "");
}

bool is_own_series(const SeriesReader& series, const Bookmark& bookmark, const std::string& input) {
  const hdf5::Properties& root = series.properties();
  if (!bookmark.identity.empty()) return bookmark.identity == run_id_of(root);
  // Release 0.1 saved this state. If the series has been resumed since, find its last part without
  // an id.
  std::string part;
  for (auto number = property_or<std::int64_t>(root, "parts", 1) - 1;
       !property_or<std::string>(root, part + "run_id", "").empty(); --number) {
    if (number < 1) return false;
    part = fmt::format("part_{}_", number);
  }
  // One row may follow the last scheduled one: the row that ended the run.
  const bool ends_there =
      part.empty() ? series.rows() <= series.rows_through(bookmark.step) + 1
                   : property_or<std::int64_t>(root, part + "last_step", -1) == bookmark.step;
  const std::string earlier = property_or<std::string>(root, part + "input", "");
  try {
    return same_run(parse_yaml(earlier, "input"), parse_yaml(input, "input"), ends_there);
  } catch (const InputError&) {
    return true;  // A host may record any text as its input, so this proves nothing.
  }
}

}  // namespace onepass::detail
