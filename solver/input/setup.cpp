#include "solver/input/setup.hpp"

#include <algorithm>
#include <sstream>

#include "io/yaml/entry.hpp"
#include "onepass/collective.hpp"

namespace onepass::solver {
namespace {

bool only_looks(const Command& command) { return command.check || command.list; }

}  // namespace

std::optional<int> rank_count(MPI_Comm comm, const Command& command) {
  const int size = ranks_in(comm);
  return size == 1 && only_looks(command) ? std::nullopt : std::optional(size);
}

Options settle(MPI_Comm comm, Options options, const Command& command) {
  // An input that asks for a GPU can be checked on a node without one.
  if (!only_looks(command) || (command.check && options.backend == Backend::automatic))
    options.backend = choose_backend(comm, options.backend);
  return options;
}

Names from_rank_0(MPI_Comm comm, const std::function<Names()>& list) {
  std::string joined;
  together(comm, [&] {
    if (rank_in(comm) != 0) return;
    for (const std::string& name : list()) joined += name + '\0';
  });
  broadcast(comm, joined);
  Names names;
  std::istringstream text(joined);
  for (std::string name; std::getline(text, name, '\0');) names.push_back(name);
  return names;
}

void add_formulas(Service& service, const Traits& traits, const std::string& model,
                  const Names& stored) {
  for (const Formula& field : traits.derived) {
    if (std::ranges::find(stored, field.name) == stored.end())
      service.add_derived_field(field.name, {field.expression, model});
  }
  for (const Formula& builtin : traits.builtins) {
    service.add_builtin(builtin.name, builtin.expression, {.description = builtin.description});
  }
  for (const Formula& value : traits.for_sets) service.add_builtin(value.name, value.expression);
}

std::vector<std::pair<std::string, Entry>> own_diagnostics(const Entry& root) {
  std::vector<std::pair<std::string, Entry>> own;
  for (const Entry& entry : root["diagnostics"].members()) {
    const Entry value = entry.is_mapping() ? entry["value"] : entry;
    if (value && !detail::as_flag(value.text())) own.emplace_back(entry.key(), value);
  }
  return own;
}

/// They are text without an origin, so the service cannot name the line itself.
void check_volume_and_mask(Service& service, const Entry& root) {
  // The service translates both before any expression, so a fault in "0" is theirs.
  const Entry volume = root["grid"]["volume"];
  const Entry mask = root["grid"]["mask"];
  if (volume || mask)
    blaming(volume && mask ? root["grid"]
            : volume       ? volume
                           : mask,
            [&] { return service.kind_of("0"); });
}

}  // namespace onepass::solver
