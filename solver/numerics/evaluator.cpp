#include "solver/numerics/evaluator.hpp"

namespace onepass::solver {

void set_fields(Service& service, const Problem& problem, const Solution& solution) {
  const Names& fields = problem.model->traits().fields;
  for (std::size_t i = 0; i < fields.size(); ++i)
    service.set_field(fields[i], problem.sampled(solution.view(i)));
}

Evaluator::Evaluator(MPI_Comm comm, const Problem& problem, Machine& machine, Solution& solution)
    : problem_(problem),
      machine_(machine),
      solution_(solution),
      service_(service_for_stores(comm, problem, problem.options)) {
  service_.set_blocks({&solution.box(), 1});
  store_sources({}, StageTime::start, true);
  machine.wait();
}

void Evaluator::store(const CellValue& value, const View& view, const Clock& now) {
  if (problem_.reads_halos(value.ghosts)) solution_.fill_halos();
  set_fields(service_, problem_, solution_);
  service_.store(value.expression, view, now, machine_.stream());
}

void Evaluator::store_sources(const Clock& now, StageTime when, bool steady_too) {
  for (std::size_t i = 0; i < problem_.sources.size(); ++i) {
    if (steady_too || !problem_.sources[i].steady)
      store(problem_.sources[i], solution_.source(problem_.forced[i], when), now);
  }
}

bool Evaluator::step(const Clock& start, const std::function<bool()>& accept) {
  return solution_.step(start.dt, [&](StageTime when) {
    const double share = when == StageTime::start ? 0 : when == StageTime::end ? 1 : 0.5;
    store_sources({start.step, start.time + share * start.dt, start.dt}, when, false);
    return when != StageTime::middle || !accept || accept();
  });
}

}  // namespace onepass::solver
