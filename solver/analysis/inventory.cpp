#include "solver/analysis/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "io/fields/saved_fields.hpp"
#include "io/yaml/entry.hpp"
#include "reductions/base/text.hpp"
#include "solver/input/setup.hpp"

namespace onepass::solver {
namespace {

/// What an expression uses, itself or in the input's functions. One that does not parse uses
/// nothing, and the service reports it later, with its key.
Dependencies used_by(const Entry& root, const std::string& text) {
  try {
    return dependencies(text, detail::functions_of(root));
  } catch (const InputError&) {
    return {};
  }
}

/// The entries that hold expressions: derived fields, diagnostics, the volume and the mask.
std::vector<Entry> expression_entries(const Entry& root) {
  std::vector<Entry> entries = root["fields"].members();
  for (const auto& [name, value] : own_diagnostics(root)) entries.push_back(value);
  for (const char* key : {"volume", "mask"}) {
    if (const Entry entry = root["grid"][key]) entries.push_back(entry);
  }
  return entries;
}

bool input_defines(const Entry& root, const std::string& name) {
  return root["constants"][name] || root["fields"][name] || root["diagnostics"][name];
}

void refuse_hidden_names(const Entry& root, const std::string& file) {
  std::set<std::string> hidden = io::hidden_names(file);
  // If the input has given such a dataset another name, its author knows the two apart.
  for (const Entry& entry : root["datasets"].members()) {
    const std::string path = entry.text();
    hidden.erase(path.substr(path.rfind('/') + 1));
    hidden.erase(entry.key());
  }
  for (const Entry& entry : expression_entries(root)) {
    for (const std::string& name : used_by(root, entry.text()).names) {
      if (!hidden.contains(name) || input_defines(root, name)) continue;
      entry.fail(fmt::format(
          "'{1}' has a dataset '{0}', but in an expression {0} has a meaning of its own; give the "
          "dataset another name, as in 'datasets: {{my_{0}: {0}}}'",
          name, detail::printable(file)));
    }
  }
}

/// The undefined names that the input's diagnostics lead to, through the sets that it includes.
std::set<std::string> names_that_sets_use(const Input& input) {
  Service service(MPI_COMM_SELF, {});
  input.define(service);
  std::set<std::string> names;
  for (const Entry& entry : input.root()["diagnostics"].members()) {
    if (detail::is_name(entry.key())) names.merge(service.dependencies(entry.key()).undefined);
  }
  for (const Entry& entry : expression_entries(input.root()))
    names.merge(service.dependencies(entry.expression()).undefined);
  return names;
}

}  // namespace

Inventory::Inventory(MPI_Comm comm, const Input& input, const Names& files) {
  const Entry root = input.root();
  const Names listed = from_rank_0(comm, [&] {
    refuse_hidden_names(root, files.front());
    Names names;
    for (const std::string& file : files)
      std::ranges::copy(io::saved_names(file), std::back_inserter(names));
    return names;
  });
  std::map<std::string, std::size_t> counts;  // How many files have each name.
  for (const std::string& name : listed) {
    in_some.insert(name);
    if (++counts[name] == files.size()) in_all.insert(name);
  }
  for (const Entry& entry : root["datasets"].members())
    in_all.insert(*in_some.insert(entry.key()).first);
  if (root["include"]) used_by_sets = names_that_sets_use(input);
}

Names Inventory::mentioned(const Entry& root) const {
  std::set<std::string> names = used_by_sets;
  for (const Entry& entry : expression_entries(root))
    names.merge(used_by(root, entry.text()).undefined);
  std::erase_if(names, [&](const std::string& name) {
    return !in_all.contains(name) || root["constants"][name] || root["diagnostics"][name];
  });
  for (const Entry& entry : root["datasets"].members()) names.insert(entry.key());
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
  for (const auto& [name, value] : own_diagnostics(root)) formulas[name] = value.text();
  for (const Formula& field : traits.derived)
    formulas[*derived.insert(field.name).first] = field.expression;
  for (const Entry& field : root["fields"].members())
    formulas[*derived.insert(field.key()).first] = field.text();

  std::set<std::string> read;
  for (const Entry& entry : root["datasets"].members()) read.insert(entry.key());
  std::multimap<std::string, std::string> users;
  std::set<std::string> absent;
  for (const auto& [name, text] : formulas) {
    if (read.contains(name) || text.empty()) continue;
    const Dependencies used = used_by(root, text);
    for (const std::string& operand : used.names) users.emplace(operand, name);
    for (const std::string& operand : used.undefined) {
      if (!formulas.contains(operand) && !in_all.contains(operand)) absent.insert(operand);
    }
  }
  // Whatever uses an absent name cannot be computed, and so is absent too. That stops at a derived
  // field with a dataset of its own, which is read instead.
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

Names undefined_names(const Entry& root, const Service& service) {
  std::vector<Entry> entries = expression_entries(root);
  if (const Entry stop = root["stop"]) entries.push_back(stop);
  std::set<std::string> names;
  for (const Entry& entry : entries) names.merge(used_by(root, entry.text()).undefined);
  std::erase_if(names, [&](const std::string& name) {
    return input_defines(root, name) || !service.dependencies(name).undefined.contains(name);
  });
  return {names.begin(), names.end()};
}

}  // namespace onepass::solver
