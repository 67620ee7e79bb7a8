#include "diagnostics/service/diagnostic_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "diagnostics/language/suggestion.hpp"
#include "diagnostics/schedule/history.hpp"
#include "diagnostics/service/periods.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

bool is_diagnostic(const Definition& definition) {
  return definition.role == Role::diagnostic ||
         (definition.role == Role::builtin && !definition.function);
}

Translation single_number(Definitions& definitions, const Expression& expression,
                          const char* label) {
  Translation translation = definitions.translate(expression, label);
  const Node& node = definitions.graph()[translation.node];
  if (node.per_cell || node.keys != no_keys) {
    throw InputError(fmt::format("{}{}: {} must be a single number; use a reduction such as max()",
                                 prefix(expression.origin), label, quote(expression.text)));
  }
  return translation;
}

void check_is_diagnostic(const Definitions& definitions, const Expression& name) {
  const Definition* found = definitions.find(name.text);
  if (found != nullptr && is_diagnostic(*found)) return;
  std::vector<std::string> names;
  for (const Definition& definition : definitions.all()) {
    if (is_diagnostic(definition)) names.push_back(definition.name);
  }
  throw InputError(prefix(name.origin) + "there is no diagnostic " + quote(name.text) +
                   suggestion(name.text, names));
}

/// Looks for a diagnostic that cannot be planned even by itself, by halving the list. If it finds
/// one, it throws the InputError with that diagnostic's name.
void blame(Graph& graph, Sums sums, std::span<const Diagnostic> suspects) {
  const auto fault_in = [&](std::span<const Diagnostic> some) -> std::string {
    Work work{.sums = sums};
    for (const Diagnostic& diagnostic : some) {
      for (const NodeId root : diagnostic.value.roots()) work.results.push_back(root);
    }
    try {
      plan_passes(graph, work);
      return {};
    } catch (const InputError& error) {
      return error.what();
    }
  };
  while (suspects.size() > 1) {
    const std::span half = suspects.first(suspects.size() / 2);
    suspects = fault_in(half).empty() ? suspects.subspan(half.size()) : half;
  }
  const std::string fault = fault_in(suspects);
  if (!fault.empty()) throw InputError(suspects[0].definition->label() + fault);
}

/// The numbers of the reductions that these nodes are computed from.
std::set<int> reductions_in(const Graph& graph, std::vector<NodeId> roots) {
  std::set<int> found;
  for (const NodeId id : graph.closure(std::move(roots), true)) {
    if (graph[id].form == Form::result) found.insert(graph[id].reduction);
  }
  return found;
}

}  // namespace

void Requests::check_is_free(const std::string& name) const {
  if (std::ranges::any_of(outputs,
                          [&](const Output& other) { return other.sink->name() == name; }) ||
      std::ranges::any_of(triggers, [&](const auto& other) { return other.name == name; }))
    throw InputError("two outputs are named " + quote(name));
}

std::uint64_t key_of(const Diagnostic& diagnostic) {
  return hash_of(diagnostic.value.signature(), hash_of(diagnostic.definition->name));
}

DiagnosticSet::DiagnosticSet(Definitions& definitions, const Requests& requests, Sums sums,
                             const Sharing& sharing) {
  definitions.time_fields().freeze(false);
  definitions.restart();
  definitions.translate("dV", "");  // Checks the volume and the mask, even if nothing uses them.
  // With sets, only its use shows where a derived field is meant to make sense.
  const auto waits = [&](const Definition& definition) {
    return definition.role == Role::derived && !definitions.sets().empty();
  };
  for (const Definition& definition : definitions.all()) {
    if (!is_diagnostic(definition) && !waits(definition)) definitions.translate(definition);
  }
  for (int set = 0; set < std::ssize(definitions.sets()); ++set)
    signatures_of_sets_.push_back(definitions.open(set).signature);
  for (const auto& [name, details] : requests.diagnostics) {
    if (details.enabled) add_diagnostic(definitions, name, details);
  }
  add_outputs(definitions, requests);
  first_trigger = outputs.size();
  for (const Requests::Trigger& trigger : requests.triggers)
    outputs.emplace_back(Output{nullptr, trigger.schedule, trigger.name}).samples = trigger.samples;
  for (Output& output : outputs) {
    if (!output.schedule.condition()) continue;
    output.condition = single_number(definitions, *output.schedule.condition(), "when");
    output.roots.push_back(output.condition->node);
  }
  if (requests.stop) stop = single_number(definitions, *requests.stop, "stop");
  Graph& graph = definitions.graph();
  for (const auto& [watch, masking] : requests.watches) {
    const Translation watched = single_number(definitions, watch, "watch");
    watches.push_back(watched.node);
    signatures_of_watches.push_back(watched.signature);
    if (masking == Masking::ignored && graph.mask != no_node) {
      // The definitions that it uses are translated by now, so they keep the mask.
      const NodeId mask = std::exchange(graph.mask, no_node);
      watches.back() = single_number(definitions, watch, "watch").node;
      graph.mask = mask;
    }
    if (graph[watches.back()].over_time) {
      throw InputError("a watch has no rows, so it cannot use a time function such as rate");
    }
  }
  for (const Definition& definition : definitions.all()) {
    if (waits(definition)) definitions.check_derived(definition);
  }
  for (Output& output : outputs) {
    for (const std::size_t i : output.diagnostics) {
      for (const NodeId root : diagnostics[i].value.roots()) output.roots.push_back(root);
    }
  }
  assign_time_fields(definitions, requests);
  plan_whole(graph, sums, sharing);
  for (Output& output : outputs) {
    std::vector<const Diagnostic*> members;
    members.reserve(output.diagnostics.size());
    for (const std::size_t i : output.diagnostics) members.push_back(&diagnostics[i]);
    if (output.sink == nullptr) continue;
    output.layout = lay_out(graph, members);
    output.periods = add_periods(output.layout, graph, members);
  }
  assign_histories(graph);
  for (std::size_t o = 0; o < outputs.size(); ++o) {
    choose_samples(o);
    choose_closing_row(graph, outputs[o]);
  }
}

void DiagnosticSet::add_diagnostic(Definitions& definitions, const std::string& name,
                                   Details details) {
  check_is_diagnostic(definitions, name);
  const Definition& definition = *definitions.find(name);
  if (!by_name.try_emplace(name, diagnostics.size()).second) return;
  if (diagnostics.size() == max_diagnostics) {
    throw InputError(
        fmt::format("{}there are more than {} diagnostics", definition.label(), max_diagnostics));
  }
  if (details.units.empty()) details.units = definition.details.units;
  if (details.description.empty()) details.description = definition.details.description;
  const Value value = definitions.translate(definition);
  Graph& graph = definitions.graph();
  try {
    for (const Translation& scalar : value.components) {
      if (graph[scalar.node].per_cell) throw InputError("it varies from cell to cell");
    }
    diagnostics.push_back({&definition, std::move(details), for_recording(graph, value)});
  } catch (const InputError& error) {
    throw InputError(definition.label() + error.what());
  }
}

void DiagnosticSet::add_outputs(Definitions& definitions, const Requests& requests) {
  std::set<std::string> disabled;
  for (const auto& [name, details] : requests.diagnostics) {
    if (!by_name.contains(name)) disabled.insert(name);
  }
  std::set<std::size_t> listed;
  std::set<std::size_t> kept;
  std::vector<std::size_t> without_list;  // These outputs take what no other lists.
  for (const Requests::Output& request : requests.outputs) {
    if (request.diagnostics.empty() && !request.keeps) without_list.push_back(outputs.size());
    Output& output =
        outputs.emplace_back(Output{request.sink.get(), request.schedule, request.sink->name()});
    output.samples = request.samples;
    output.is_open = request.is_open;
    for (const std::string& name : request.keeps.value_or(std::vector<std::string>{})) {
      if (by_name.contains(name)) kept.insert(output.diagnostics.emplace_back(by_name.at(name)));
    }
    std::set<std::size_t> here;
    for (const Expression& name : request.diagnostics) {
      check_is_diagnostic(definitions, name);
      if (disabled.contains(name.text)) continue;
      add_diagnostic(definitions, name.text, {});  // To list a built-in switches it on.
      const std::size_t i = by_name.at(name.text);
      if (!here.insert(i).second) {
        throw InputError(prefix(name.origin) + quote(name.text) + " is listed twice");
      }
      output.diagnostics.push_back(i);
      listed.insert(i);
    }
  }
  if (outputs.empty()) {
    outputs.push_back({nullptr, every(1)});
    without_list.push_back(0);
  }
  for (std::size_t i = 0; i < diagnostics.size(); ++i) {
    if (listed.contains(i)) continue;
    for (const std::size_t o : without_list) outputs[o].diagnostics.push_back(i);
    if (without_list.empty() && !kept.contains(i))
      unrecorded.push_back(diagnostics[i].definition->name);
  }
}

void DiagnosticSet::plan_whole(Graph& graph, Sums sums, const Sharing& sharing) {
  try {
    whole = plan_passes(graph, {.results = roots(std::vector(outputs.size(), true)),
                                .stores = updates,
                                .sums = sums,
                                .caches = true,
                                .sharing = sharing});
  } catch (const InputError&) {
    blame(graph, sums, diagnostics);
    throw;
  }
  std::int64_t of_maps = 0;
  std::int64_t of_others = 0;
  for (const Diagnostic& diagnostic : diagnostics) {
    const bool is_map =
        std::ranges::any_of(diagnostic.value.components, [&](const Translation& scalar) {
          return sharing.is_large_map(graph, graph[scalar.node].keys);
        });
    std::int64_t& values = is_map ? of_maps : of_others;
    values += static_cast<std::int64_t>(width_of(graph, diagnostic.value));
    const std::int64_t most = is_map ? max_map_values : max_values;
    if (values <= most) continue;
    throw InputError(fmt::format("{}the diagnostics have more than {} values in all",
                                 diagnostic.definition->label(), most));
  }
}

void DiagnosticSet::assign_time_fields(Definitions& definitions, const Requests& requests) {
  std::vector<std::vector<NodeId>> used(outputs.size());
  std::ranges::transform(outputs, used.begin(), &Output::roots);
  for (std::size_t t = 0; t < requests.triggers.size(); ++t) {
    for (const Expression& field : requests.triggers[t].fields) {
      for (const Translation& scalar : definitions.translate_any_shape(field, "").components)
        used[first_trigger + t].push_back(scalar.node);
    }
  }
  TimeFields& all = definitions.time_fields();
  all.freeze();
  if (all.functions.empty()) return;
  const Graph& graph = definitions.graph();
  std::vector<std::vector<std::size_t>> users(all.functions.size());
  for (std::size_t o = 0; o < outputs.size(); ++o) {
    for (const std::size_t i : all.used_by(graph, used[o])) users[i].push_back(o);
  }
  for (const std::size_t i : all.used_by(graph, {stop ? stop->node : no_node})) {
    const bool has_none = users[i].empty();
    for (std::size_t o = 0; o < first_trigger && has_none; ++o) users[i].push_back(o);
  }
  std::set<std::size_t> of_any;
  for (std::size_t i = 0; i < users.size(); ++i) {
    of_any.insert(users[i].begin(), users[i].end());
    const TimeFields::Function& function = all.functions[i];
    if (!function.spec.resets) continue;
    if (users[i].size() != 1) {
      throw InputError(fmt::format(
          "{}reset=true starts anew after each row or snapshot, so exactly one output or set of "
          "snapshots must use it, and {} do",
          definitions.label_of(function.spec, function.title()), users[i].size()));
    }
    ends_of_windows[i] = users[i][0];
  }
  is_only_for_stores = of_any.empty();
  if (is_only_for_stores) {
    of_any.insert(outputs.size());
    outputs.push_back({nullptr, every(1), "the time functions of fields"});
  }
  users_of_time_fields.assign(of_any.begin(), of_any.end());
  updates = all.stores_for(TimeFields::Update::mixed);
}

void DiagnosticSet::assign_histories(const Graph& graph) {
  for (std::size_t o = 0; o < outputs.size(); ++o) {
    for (const std::size_t i : outputs[o].diagnostics) {
      for (const NodeId id : time_functions_in(graph, diagnostics[i].value.roots())) {
        if (histories.try_emplace(id, o).first->second == o) continue;
        throw InputError(diagnostics[i].definition->label() +
                         "time functions such as time_mean run over one file's samples, so they "
                         "cannot stand in two outputs");
      }
    }
  }
  if (stop) assign_condition(graph, "stop", stop->node, std::nullopt);
  for (std::size_t o = 0; o < outputs.size(); ++o) {
    if (outputs[o].condition) assign_condition(graph, "when", outputs[o].condition->node, o);
  }
}

void DiagnosticSet::assign_condition(const Graph& graph, const char* key, NodeId condition,
                                     std::optional<std::size_t> output) {
  for (const NodeId id : time_functions_in(graph, {condition})) {
    // A function of windows runs over the rows that end those windows.
    std::set<std::optional<std::size_t>> ends;
    for (const NodeId inner : time_functions_in(graph, {graph[id].operands[0]})) {
      if (graph[inner].time_function.resets) ends.insert(histories.at(inner));
    }
    if (ends.size() > 1) {
      throw InputError(fmt::format(
          "{}: a time function cannot take results that reset at the rows of different outputs",
          key));
    }
    histories.try_emplace(id, ends.empty() ? output : *ends.begin());
  }
}

void DiagnosticSet::choose_samples(std::size_t number) {
  Output& output = outputs[number];
  if (output.samples == rows()) {
    output.samples.reset();
    return;
  }
  for (const auto& [id, owner] : histories) {
    if (owner ? *owner == number : number < first_trigger) output.sampled.push_back(id);
  }
  if (!output.sampled.empty() || std::ranges::count(users_of_time_fields, number) > 0) {
    output.samples = output.samples.value_or(every(1));
  } else if (std::exchange(output.samples, std::nullopt)) {
    oversampled.push_back(output.name);
  }
}

void DiagnosticSet::choose_closing_row(const Graph& graph, Output& output) const {
  if (!output.samples || output.schedule.is_selective()) return;
  const std::set<int> computed = reductions_in(graph, output.sampled);
  std::vector<NodeId> results;
  for (const std::size_t i : output.diagnostics) {
    const std::vector<NodeId> own = diagnostics[i].value.roots();
    if (!std::ranges::includes(computed, reductions_in(graph, own))) continue;
    output.closing.push_back(i);
    results.insert(results.end(), own.begin(), own.end());
  }
  output.averages = time_functions_in(graph, results);
  std::erase_if(output.averages, [&](NodeId id) {
    return graph[id].time_function.kind == TimeFunction::Kind::rate;
  });
  if (output.averages.empty()) {
    output.closing.clear();
  } else {
    output.sampled.insert(output.sampled.end(), results.begin(), results.end());
  }
}

std::vector<NodeId> DiagnosticSet::roots(const std::vector<bool>& due) const {
  std::set<NodeId> nodes(watches.begin(), watches.end());
  for (std::size_t o = 0; o < outputs.size(); ++o) {
    if (!due[o]) continue;
    nodes.insert(outputs[o].roots.begin(), outputs[o].roots.end());
    if (stop && o < first_trigger) nodes.insert(stop->node);
  }
  for (std::size_t o = 0; o < outputs.size() && due.size() > outputs.size(); ++o) {
    if (due[outputs.size() + o]) nodes.insert(outputs[o].sampled.begin(), outputs[o].sampled.end());
  }
  return {nodes.begin(), nodes.end()};
}

std::string DiagnosticSet::manifest(const Definitions& definitions) const {
  const Grid& grid = definitions.graph().grid();
  std::string text = fmt::format("grid of {} cells from {} to {}, origin {}, order {}{}\n",
                                 fmt::join(grid.cells, " x "), fmt::join(grid.lower, ", "),
                                 fmt::join(grid.upper, ", "), fmt::join(grid.origin, ", "),
                                 grid.order, grid.partial ? ", partial" : "");
  text += definitions.graph().mesh().summary();
  for (const Definition& definition : definitions.all()) {
    std::string places;
    for (int axis = 0; axis < 3; ++axis) {
      const Place place = definition.location[axis];
      if (place != Place::centre)
        places += fmt::format("{} {} faces ", place == Place::lower_face ? "lower" : "upper",
                              "xyz"[axis]);
    }
    if (definition.fill_value) places += fmt::format("fill value {} ", *definition.fill_value);
    if (definition.function)
      places += fmt::format("of {} ", fmt::join(definition.function->parameters, ", "));
    text +=
        fmt::format("{}: {}{}\n", definition.name, places, printable(definition.expression.text));
  }
  for (std::size_t i = 0; i < signatures_of_sets_.size(); ++i) {
    const SetDefinition& set = definitions.sets()[i];
    text += fmt::format("set {} of signature {:x}\n", set.name, signatures_of_sets_[i]);
    if (set.particles() == nullptr) continue;
    for (const auto& [column, type] : set.particles()->columns)
      text +=
          fmt::format("column {} of {}, with type {}\n", column, set.name, static_cast<int>(type));
  }
  for (const TimeFields::Function& function : definitions.time_fields().functions)
    text += fmt::format("{} of signature {:x}\n", function.title(), function.key);
  for (const Diagnostic& diagnostic : diagnostics) {
    text += fmt::format("{} enabled\n", diagnostic.definition->name);
  }
  for (const Output& output : outputs) {
    text +=
        fmt::format("output every {} or interval {} of diagnostics {}\n", output.schedule.steps(),
                    output.schedule.interval(), fmt::join(output.diagnostics, ", "));
    if (output.schedule.is_selective()) {
      text += fmt::format("times {} when {:x}\n", fmt::join(output.schedule.times(), ", "),
                          output.condition ? output.condition->signature : 0);
    }
    if (const std::optional<Schedule>& samples = output.samples) {
      text +=
          fmt::format("sample every {} or interval {}\n", samples->steps(), samples->interval());
    }
  }
  return text + fmt::format("stop {:x}\nwatches {}\n", stop ? stop->signature : 0,
                            fmt::join(watches, ", "));
}

}  // namespace onepass::detail
