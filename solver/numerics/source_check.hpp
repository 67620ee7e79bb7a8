#pragma once
// Tells whether a time step is short enough for the input's sources.
//
// A Runge-Kutta step evaluates each source three times: at its start, at its end and in its middle.
// If the middle value lies close to the mean of the other two, the step follows the source well.
// The gap, (start + end - 2 middle) dt/3, is what the source adds to the difference between this
// scheme and the second-order one that it contains, so it is a cautious estimate of the step's
// error. It shows any cause of change: the clock, the fields, a reduction or a derivative.

#include <vector>

#include "solver/input/problem.hpp"

namespace onepass::solver {

/// Reduces the sources of a step, either over all cells or over a lattice of them. Its results have
/// the same bits on any decomposition and back end. Every method is collective.
class SourceCheck {
 public:
  struct Verdict {
    /// About how many times too long the step is. Up to 1, it is short enough.
    double overshoot = 0;
    /// A source that can change is negligible in all these cells. It may act between them.
    bool saw_nothing = false;
  };

  /// Looks at one cell in `spacing` along each axis.
  SourceCheck(MPI_Comm comm, const Problem& problem, Machine& machine, const Solution& solution,
              const Index3& spacing);

  /// Call it once the sources of all three stages are stored, and before the last stage runs.
  Verdict judge(double dt);

 private:
  /// Of one source. `gap` is start + end - 2 middle, and `scale` is the field's in Traits::scales,
  /// or else its magnitude.
  struct ErrorWatches {
    Watch mean_gap, max_gap, mean_source, mean_field, mean_scale, max_scale;
  };

  Machine& machine_;
  double cfl_;
  Service service_;
  std::vector<ErrorWatches> errors_;  ///< For each source that can change.
  std::vector<Watch> growths_;        ///< The greatest source over scale, if the model has scales.
};

}  // namespace onepass::solver
