#include "solver/analysis/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "onepass/collective.hpp"
#include "reductions/base/words.hpp"
#include "solver/saved_fields.hpp"
#include "solver/setup.hpp"

namespace onepass::solver {
namespace {

/// Those that stand for values: no functions, keywords, labels or parts of numbers.
std::set<std::string> operands_in(const std::string& text) {
  const auto in_token = [](char c) { return detail::continues_name(c) || c == '.'; };
  std::set<std::string> names;
  std::string previous;
  for (auto at = text.begin(); at != text.end();) {
    const auto first = std::find_if(at, text.end(), in_token);
    at = std::find_if_not(first, text.end(), in_token);
    const std::string word(first, at);
    const std::string_view rest(std::find_if(at, text.end(), [](char c) { return c > ' '; }),
                                text.end());
    const bool keyword = rest.starts_with('=') && !rest.starts_with("==");
    if (detail::is_name(word) && !keyword && !rest.starts_with('(') && previous != "over=")
      names.insert(word);
    previous = keyword ? word + "=" : word;
  }
  return names;
}

bool input_defines(const Entry& root, const std::string& name) {
  return root["constants"][name] || root["fields"][name] || root["diagnostics"][name];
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

}  // namespace onepass::solver
