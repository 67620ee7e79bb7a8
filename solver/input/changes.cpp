#include "solver/input/changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>

#include "io/fields/datasets/objects.hpp"
#include "reductions/base/notice.hpp"

namespace onepass::solver {

namespace {

/// Hashes a section, with the constants, functions, fields and `unused` entries that it mentions.
/// Checkpoints store this hash, so its rule is part of their format: any word of a value counts as
/// a mention, even a keyword or a part of a file name, which an expression does not depend on.
std::uint64_t section_hash(const Input& input, const char* key,
                           std::multimap<std::string, Entry> unused) {
  for (const char* section : {"constants", "fields"}) {
    for (const Entry& entry : input.root()[section].members()) unused.emplace(entry.key(), entry);
  }
  for (const Entry& entry : input.root()["functions"].members()) {
    unused.emplace(entry.key().substr(0, entry.key().find_first_of(" (")), entry);
  }
  std::uint64_t sum = 0;  // A sum, since the order of keys means nothing.
  std::vector<std::pair<std::string, Entry>> open{{"", input.root()[key]}};
  while (!open.empty()) {
    const auto [path, entry] = open.back();
    open.pop_back();
    if (entry.is_mapping()) {
      for (const Entry& part : entry.members()) open.emplace_back(path + "." + part.key(), part);
    } else if (entry.is_list()) {
      int number = 0;
      for (const Entry& item : entry.items()) {
        open.emplace_back(fmt::format("{}.{}", path, number++), item);
      }
    } else if (entry) {
      std::string text = entry.text();
      std::string words = text;
      std::ranges::replace_if(words, std::not_fn(detail::continues_name), ' ');
      for (const std::string& word : io::split_at_spaces(words)) {
        while (const auto used = unused.extract(word)) open.emplace_back(word, used.mapped());
      }
      std::erase(text, ' ');
      sum += detail::hash_of(text, detail::hash_of(path));
    }
  }
  return sum;
}

}  // namespace

std::int64_t initial_hash(const Input& input) {
  return static_cast<std::int64_t>(section_hash(input, "initial", {}));
}

std::string sources_hash(const Input& input) {
  if (input.root()["sources"].members().empty()) return "";
  const auto diagnostics = own_diagnostics(input.root());
  return fmt::format("{:016x}",
                     section_hash(input, "sources", {diagnostics.begin(), diagnostics.end()}));
}

std::string diagnostic_names(const Problem& problem) {
  return fmt::format("{}", fmt::join(problem.plan.diagnostics, " "));
}

std::vector<std::string> idle_changes(const CheckpointHeader& saved, const Problem& problem,
                                      bool over) {
  std::vector<std::string> lines;
  if (saved.initial != initial_hash(problem.input)) {
    lines.push_back(fmt::format("'initial' {}is not used: the fields come from the checkpoint",
                                saved.initial ? "has changed, but " : ""));
  }
  if (!over) return lines;
  const Names names = io::split_at_spaces(saved.diagnostics.value_or(""));
  const std::set<std::string> known(names.begin(), names.end());
  std::vector<std::string> added;
  std::ranges::copy_if(problem.plan.diagnostics, std::back_inserter(added),
                       [&](const std::string& name) { return !known.contains(name); });
  if (!added.empty()) {
    lines.push_back(
        fmt::format("No row is added for {} unless the run is given more steps to take",
                    saved.diagnostics ? detail::quote_some(added) : "a new diagnostic"));
  }
  return lines;
}

}  // namespace onepass::solver
