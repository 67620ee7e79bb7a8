#pragma once
// Chooses the length of each time step. `time.dt` fixes it. With `time.cfl` it is the shortest of
// these:
//
// 1. `cfl` times the longest step at which the model's own terms are stable.
// 2. The shortest `interval` of the outputs and snapshots, so that each multiple gets its row, but
//    no less than a 10,000th of `time.end`. That applies only if one stable step would span the
//    whole run and the input has no time function, so a time mean never depends on the rows.
// 3. A thousandth of `time.end`, if the model hardly limits the step and the input has a time
//    function or a source that can change. That applies to scalars if one stable step would span
//    the whole run or, with sources, if ten would. A flow is always limited by its speed of sound.
// 4. What the sources allow: see SourceCheck. A step that is too long for them is abandoned before
//    its last stage and tried again shorter, and later steps grow back by a fifth at a time. This
//    gives about four digits for sources such as cos(t) or -30*T. In a flow, it also keeps a force
//    from changing the speed by more than about a tenth of the signal speed in one step.
//
// The sources are seen only at the start, middle and end of a step, so a pulse that is shorter than
// half a step can pass unseen. While they do not limit the step, they are checked at every step on
// a lattice of up to one cell in 64, and in all cells at every 64th step, or whenever the lattice
// finds the step too long or finds nothing. If they need a million steps or more, and keep the step
// a thousand times shorter than the rest would, the run stops and asks for `time.dt`. It goes on
// for as long as some field keeps doubling in size, as one does that a pulse raises from 0.
//
// A step depends only on the input, the fields and the Moment, so it is the same on any
// decomposition and after a resume.

#include <optional>

#include "solver/numerics/evaluator.hpp"
#include "solver/numerics/source_check.hpp"

namespace onepass::solver {

/// The fields whose source must be kept for each stage, so that the stages can be compared.
std::vector<std::size_t> fields_with_checked_source(const Problem& problem);

/// Every method is collective, and gives the same answer on all ranks.
class StepControl {
 public:
  /// `evaluator` may be null if there are no sources.
  StepControl(MPI_Comm comm, const Problem& problem, Machine& machine, Solution& solution,
              Evaluator* evaluator);

  /// The length of the next step, unless the sources need a shorter one. `rate` is the maximum of
  /// the model's Traits::rate over the grid, and is not used with `time.dt`.
  [[nodiscard]] double longest(double rate) const;
  /// Advances the solution and the timeline by one step of at most `longest`.
  void step(Timeline& timeline, double longest);

  /// Whether the sources have shortened a step since this object was made.
  [[nodiscard]] bool shortened() const { return shortened_; }
  /// Whether the sources have kept the step tiny for so long that the run will never finish.
  [[nodiscard]] bool stalled() const;

 private:
  void step_with_checks(Timeline& timeline, double longest);
  void count_tiny_steps(bool tiny);
  [[nodiscard]] double overshoot(double dt, bool in_all_cells);

  const Problem& problem_;
  const TimeSettings& settings_;
  Machine& machine_;
  Solution& solution_;
  Evaluator* evaluator_;
  bool sources_change_;
  double shortest_interval_;
  std::optional<SourceCheck> all_cells_;  ///< Present if the sources can limit the step.
  std::optional<SourceCheck> lattice_;    ///< Present if the grid is also large enough.
  bool shortened_ = false;
  int tiny_steps_ = 0;  ///< Consecutive ones, since a field last doubled.
  std::vector<double> sizes_to_double_;
};

}  // namespace onepass::solver
