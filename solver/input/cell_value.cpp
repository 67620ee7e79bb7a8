#include "solver/input/cell_value.hpp"

#include "reductions/base/text.hpp"
#include "solver/input/problem.hpp"

namespace onepass::solver {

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
  Service probe = service_for_stores(MPI_COMM_SELF, problem, {.backend = Backend::cpu});
  const std::string text = entry.text();
  if (!blaming(entry, [&] { return probe.kind_of(text); }).has_cells) {
    entry.fail(detail::quote(text) +
               " has no value in a cell, as spectra and functions of time have none");
  }
  // A store cannot be planned ahead, but a maximum of the same value reads the same cells.
  probe.watch("max(" + text + ")");
  const PlanSummary plan = blaming(entry, [&] { return probe.plan(); });
  return {name, entry.expression(), plan.ghosts,
          plan.fields.empty() && !probe.dependencies(text).uses_clock};
}

}  // namespace onepass::solver
