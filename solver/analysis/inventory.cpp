#include "solver/analysis/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "onepass/collective.hpp"
#include "reductions/base/words.hpp"
#include "solver/input/setup.hpp"
#include "solver/saved_fields.hpp"

namespace onepass::solver {
namespace {

/// Those that stand for values: no functions, keywords, labels or parts of numbers.
std::set<std::string> operands_in(const std::string& text) {
  const auto in_token = [](char c) { return detail::continues_name(c) || c == '.'; };
  std::set<std::string> names;
  std::string previous;
  bool among_keys = false;
  for (auto at = text.begin(); at != text.end();) {
    const auto first = std::find_if(at, text.end(), in_token);
    const std::string_view gap(at, first);
    // An axis is a key in by=y and in by=(z, y), and a value in by=bin(y).
    among_keys = previous == "by=" || previous == "along=" ||
                 (among_keys && gap.find_first_of("()=") == std::string_view::npos);
    at = std::find_if_not(first, text.end(), in_token);
    const std::string word(first, at);
    const std::string_view rest(std::find_if(at, text.end(), [](char c) { return c > ' '; }),
                                text.end());
    const bool keyword = rest.starts_with('=') && !rest.starts_with("==");
    if (detail::is_name(word) && !keyword && !rest.starts_with('(') && previous != "over=" &&
        !(among_keys && is_in_language(word)))
      names.insert(word);
    previous = keyword ? word + "=" : word;
  }
  return names;
}

/// The entries that hold the input's own expressions for cells and for results.
std::vector<Entry> expression_entries(const Entry& root) {
  std::vector<Entry> entries = root["fields"].members();
  for (const Entry& entry : root["diagnostics"].members()) {
    if (own_expression(entry)) entries.push_back(entry.is_mapping() ? entry["value"] : entry);
  }
  if (const Entry volume = root["grid"]["volume"]) entries.push_back(volume);
  return entries;
}

bool input_defines(const Entry& root, const std::string& name) {
  return root["constants"][name] || root["fields"][name] || root["diagnostics"][name];
}

void refuse_hidden_names(const Entry& root, const std::string& file) {
  std::set<std::string> hidden = hidden_names(file);
  // An input that has given such a dataset another name knows the two apart.
  for (const Entry& entry : root["datasets"].members()) {
    const std::string path = entry.text();
    hidden.erase(path.substr(path.rfind('/') + 1));
    hidden.erase(entry.key());
  }
  for (const Entry& entry : expression_entries(root)) {
    for (const std::string& name : operands_in(entry.text())) {
      if (!hidden.contains(name) || input_defines(root, name)) continue;
      entry.fail(fmt::format(
          "'{1}' has a dataset '{0}', but in an expression {0} has a meaning of its own; give the "
          "dataset another name, as in 'datasets: {{my_{0}: {0}}}'",
          name, detail::printable(file)));
    }
  }
}

void share(MPI_Comm comm, std::set<std::string>& names) {
  std::string text = fmt::format("{}", fmt::join(names, " "));
  broadcast(comm, text);
  names = detail::words_in(text);
}

}  // namespace

Inventory::Inventory(MPI_Comm comm, const Entry& root, const Names& files) {
  together(comm, [&] {
    if (rank_in(comm) != 0) return;
    refuse_hidden_names(root, files.front());
    in_all = saved_names(files.front());
    for (const std::string& file : files) {
      const std::set<std::string> names = saved_names(file);
      in_some.insert(names.begin(), names.end());
      std::erase_if(in_all, [&](const std::string& name) { return !names.contains(name); });
    }
  });
  for (std::set<std::string>* names : {&in_some, &in_all}) {
    share(comm, *names);
    for (const Entry& entry : root["datasets"].members()) names->insert(entry.key());
  }
}

Names Inventory::mentioned(const Entry& root) const {
  std::set<std::string> names;
  for (const Entry& entry : root["datasets"].members()) names.insert(entry.key());
  for (const Entry& entry : expression_entries(root)) {
    for (const std::string& name : operands_in(entry.text())) {
      if (in_all.contains(name) && !root["constants"][name] && !root["diagnostics"][name])
        names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

Names Inventory::offered(const Entry& root) const {
  Names names;
  if (root["initial"].is_mapping()) {
    for (const Entry& entry : root["initial"].members()) names.push_back(entry.key());
  } else {
    std::ranges::copy_if(in_some, std::back_inserter(names),
                         [&](const std::string& name) { return !input_defines(root, name); });
  }
  return names;
}

Names Inventory::stored(const Entry& root, const Traits& traits) const {
  std::map<std::string, std::string> formulas;
  std::set<std::string> derived;
  for (const Formula& builtin : traits.builtins) formulas[builtin.name] = builtin.expression;
  for (const Entry& constant : root["constants"].members()) formulas[constant.key()] = "";
  for (const Entry& diagnostic : root["diagnostics"].members()) {
    if (const auto value = own_expression(diagnostic)) formulas[diagnostic.key()] = value->text;
  }
  for (const Formula& field : traits.derived)
    formulas[*derived.insert(field.name).first] = field.expression;
  for (const Entry& field : root["fields"].members())
    formulas[*derived.insert(field.key()).first] = field.text();

  std::set<std::string> read;
  for (const Entry& entry : root["datasets"].members()) read.insert(entry.key());
  std::multimap<std::string, std::string> users;
  std::set<std::string> absent;
  for (const auto& [name, text] : formulas) {
    for (const std::string& operand : operands_in(read.contains(name) ? "" : text)) {
      users.emplace(operand, name);
      if (!formulas.contains(operand) && !in_all.contains(operand) && !is_in_language(operand))
        absent.insert(operand);
    }
  }
  // A lack spreads to all that use it, as far as a derived field with a dataset of its own.
  for (Names open(absent.begin(), absent.end()); !open.empty();) {
    const auto [first, last] = users.equal_range(open.back());
    open.pop_back();
    for (auto use = first; use != last; ++use) {
      const std::string& user = use->second;
      if (derived.contains(user) && in_some.contains(user)) read.insert(user);
      const bool stops = read.contains(user) && in_all.contains(user);
      if (!stops && absent.insert(user).second) open.push_back(user);
    }
  }
  for (const std::string& name : in_some) {
    if (!formulas.contains(name)) read.insert(name);
  }
  Names names = traits.fields;
  for (const std::string& name : names) read.erase(name);
  names.insert(names.end(), read.begin(), read.end());
  return names;
}

bool has_time_functions(const Entry& root) {
  for (const Entry& entry : expression_entries(root)) {
    const std::set<std::string> operands = operands_in(entry.text());
    for (const std::string& word : detail::words_in(entry.text())) {
      if ((word == "rate" || word.starts_with("time_")) && !operands.contains(word)) return true;
    }
  }
  return false;
}

}  // namespace onepass::solver
