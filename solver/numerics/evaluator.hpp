#pragma once

#include <functional>

#include "solver/input/problem.hpp"

namespace onepass::solver {

/// Points a service's stored fields at the solution's current state.
void set_fields(Service& service, const Problem& problem, const Solution& solution);

/// Evaluates the input's sources with Service::store(). It has a service of its own, so that it can
/// read the state of each Runge-Kutta stage, and can run before any output is opened. Every method
/// is collective.
class Evaluator {
 public:
  /// Evaluates each expression once, which compiles it and reveals any error early.
  Evaluator(MPI_Comm comm, const Problem& problem, Machine& machine, Solution& solution);

  /// Takes a time step with sources. `start` holds the step's number, starting time and length.
  /// `accept` is called once the sources of all stages are stored. If it returns false, the fields
  /// stay as they were, and this returns false too.
  bool step(const Clock& start, const std::function<bool()>& accept = {});

 private:
  /// Queues the store on the machine's stream.
  void store(const CellValue& value, const View& view, const Clock& now);
  void store_sources(const Clock& now, StageTime when, bool steady_too);

  const Problem& problem_;
  Machine& machine_;
  Solution& solution_;
  Service service_;
};

}  // namespace onepass::solver
