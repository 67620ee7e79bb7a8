#pragma once

#include <functional>

#include "solver/input/problem.hpp"

namespace onepass::solver {

/// Points a service's stored fields at the solution's current state.
void set_fields(Service& service, const Problem& problem, const Solution& solution);

/// Writes per-cell values of a solution's state, by a service's stores. That service is its own, so
/// that it can follow the stages, and be tried before any output is opened. All is collective.
class Evaluator {
 public:
  /// Tries every source and snapshot of the problem, which also compiles them.
  Evaluator(MPI_Comm comm, const Problem& problem, Machine& machine, Solution& solution);

  /// Queued on the machine.
  void store(const CellValue& value, const View& view, const Clock& now);
  /// A step with the problem's sources. `start` has its number, its first time and its length.
  /// `accept` is asked once the sources of all stages are stored. If it says no, the fields stay as
  /// they were and this returns false.
  bool step(const Clock& start, const std::function<bool()>& accept = {});

 private:
  void store_sources(const Clock& now, StageTime when, bool steady_too);

  const Problem& problem_;
  Machine& machine_;
  Solution& solution_;
  Service service_;
};

}  // namespace onepass::solver
