#pragma once
// Tells whether a time step is short enough for the input's sources.
//
// A Runge-Kutta step evaluates each source three times: at its start, at its end and in its middle.
// If the middle value lies close to the mean of the other two, the step resolves the source. The
// gap, (start + end - 2 middle) dt/3, is the source's part of the difference between this scheme
// and its embedded second-order scheme, so it is a cautious estimate of the step's error. It
// reveals a change from any cause: the clock, the fields, a reduction or a derivative.

#include <vector>

#include "solver/input/problem.hpp"

namespace onepass::solver {

/// Reduces the sources of a step, either over all cells or over a coarser lattice of cells. The
/// results have the same bits on any decomposition and back end. Every method is collective.
class SourceCheck {
 public:
  struct Estimate {
    /// Roughly the factor by which the step is too long. The step is acceptable if this is at most
    /// 1.
    double overshoot = 0;
    /// Some changing source is negligible in all the cells that were read. It may still act in the
    /// cells between them.
    bool missed_a_source = false;
  };

  /// Looks at one cell in `spacing` along each axis.
  SourceCheck(MPI_Comm comm, const Problem& problem, Machine& machine, const Solution& solution,
              const Index3& spacing);

  /// Call it once the sources of all three stages are stored, and before the last stage runs.
  Estimate estimate_for(double dt);
  /// The mean magnitude of each field whose source can change, as the last estimate found it.
  [[nodiscard]] const std::vector<double>& field_sizes() const { return field_sizes_; }

 private:
  /// The reductions for one source. `gap` is start + end - 2 middle. `scale` is the field's entry
  /// in Traits::scales, or its magnitude if the model has no scales.
  struct ErrorWatches {
    Watch mean_gap, max_gap, mean_source, mean_field, mean_scale, max_scale;
  };

  Machine& machine_;
  double cfl_;
  Service service_;
  std::vector<ErrorWatches> errors_;  ///< For each source that can change.
  std::vector<Watch> growths_;        ///< The greatest source over scale, if the model has scales.
  std::vector<double> field_sizes_;
};

}  // namespace onepass::solver
