#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "solver/input/initial.hpp"
#include "solver/input/setup.hpp"
#include "solver/numerics/solution.hpp"

namespace onepass::solver {

/// An expression of `sources`, which has a value in every cell.
struct CellValue {
  std::string name;
  Expression expression;
  Index3 ghosts{};      ///< How many ghost cells it reads along each axis.
  bool steady = false;  ///< It depends on neither the fields nor the clock.
};

/// A run's input, read and checked. Constructing it allocates no field and writes no file.
struct Problem {
  /// Collective. Throws InputError.
  Problem(MPI_Comm comm, const Command& command);

  /// Whether an expression that needs these ghost cells reads them from the solver's halos. If the
  /// grid has walls, the service makes its own instead.
  [[nodiscard]] bool reads_halos(const Index3& ghosts) const;
  [[nodiscard]] bool samples_halos() const { return reads_halos(plan.ghosts); }
  /// The view of a field to give to a service. It hides the halo if the grid has walls.
  [[nodiscard]] View sampled(View field) const;
  /// The memory layout of a rank's block, with a halo wide enough for all that reads it.
  [[nodiscard]] Block block(int rank) const;

  Input input;
  Settings settings;
  Options options;  ///< The back end is chosen, except under --check and --list.
  std::string model_name;
  std::unique_ptr<Model> model;
  Service service;
  std::optional<Watch> rate;  ///< For a time step that depends on the fields.
  bool reloads = false;
  PlanSummary plan;
  std::unique_ptr<InitialState> initial;
  Decomposition decomposition;
  std::vector<CellValue> sources;
  std::vector<std::size_t> forced;  ///< For each source, the index of its field.
};

/// Collective. Makes a service that knows every name of the input, and has no output.
Service service_for_stores(MPI_Comm comm, const Problem& problem, const Options& options);

}  // namespace onepass::solver
