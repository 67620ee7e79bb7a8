#include "solver/input/cell_value.hpp"

#include "reductions/base/words.hpp"
#include "solver/input/problem.hpp"

namespace onepass::solver {
namespace {

/// In itself, or through a field or diagnostic of the input.
bool reads_clock(const Entry& root, const Expression& expression) {
  std::set<std::string> seen;
  for (Names open{expression.text}; !open.empty();) {
    const std::set<std::string> words = detail::words_in(open.back());
    open.pop_back();
    for (const std::string& word : words) {
      if (!seen.insert(word).second) continue;
      if (const Entry field = root["fields"][word]) open.push_back(field.text());
      if (const auto value = own_expression(root["diagnostics"][word])) open.push_back(value->text);
    }
  }
  return seen.contains("t") || seen.contains("step") || seen.contains("dt");
}

}  // namespace

Service service_for_stores(MPI_Comm comm, const Problem& problem, const Options& options) {
  Service service(comm, problem.settings.mesh.grid, options);
  service.set_geometry(problem.settings.mesh.geometry);
  for (const std::string& field : problem.model->traits().fields) service.add_field(field);
  add_formulas(service, problem.model->traits(), problem.model_name);
  problem.input.define(service);
  for (const Entry& entry : problem.input.root()["diagnostics"].members()) {
    if (const auto value = own_expression(entry))
      service.add_diagnostic(entry.key(), *value, {.enabled = false});
  }
  return service;
}

CellValue read_cell_value(const Problem& problem, const std::string& name, const Entry& entry) {
  // A store cannot be planned ahead, but a maximum of the same value reads the same cells.
  const std::string stand_in = "this_per_cell_value";
  const Expression expression = entry.expression();
  Service probe = service_for_stores(MPI_COMM_SELF, problem, {.backend = Backend::cpu});
  try {
    probe.add_derived_field(stand_in, expression.text);
    static_cast<void>(probe.plan());
  } catch (const InputError& error) {
    const std::string label = "field '" + stand_in + "': ";
    const std::string cause = error.what();
    entry.fail(cause.substr(cause.starts_with(label) ? label.size() : 0));
  }
  try {
    probe.watch("max(" + stand_in + ")");
    const PlanSummary plan = probe.plan();
    return {name, expression, plan.ghosts,
            plan.fields.empty() && !reads_clock(problem.input.root(), expression)};
  } catch (const InputError& error) {
    if (!std::string_view(error.what()).starts_with("watch: ")) entry.fail(error.what());
    entry.fail(detail::quote(expression.text) +
               " has no value in a cell, as spectra and functions of time have none");
  }
}

}  // namespace onepass::solver
