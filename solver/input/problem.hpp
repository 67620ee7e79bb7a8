#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "solver/input/initial.hpp"
#include "solver/input/settings.hpp"
#include "solver/input/setup.hpp"
#include "solver/input/snapshots.hpp"
#include "solver/numerics/decomposition.hpp"

namespace onepass::solver {

/// An input, read and checked. Making one allocates no field and touches no file.
struct Problem {
  /// Collective. Throws InputError.
  Problem(MPI_Comm comm, const Command& command);

  /// Whether these ghost cells are the halos'. With walls, a service makes its own.
  [[nodiscard]] bool reads_halos(const Index3& ghosts) const;
  [[nodiscard]] bool samples_halos() const { return reads_halos(plan.ghosts); }
  /// What the service may see of a field.
  [[nodiscard]] View sampled(View field) const;
  /// How a rank stores its share.
  [[nodiscard]] Block block(int rank) const;

  Input input;
  Settings settings;
  Options options;  ///< With the back end settled, unless the input is only being looked at.
  std::string model_name;
  std::unique_ptr<Model> model;
  Service service;
  std::optional<Watch> rate;  ///< For a time step that depends on the fields.
  PlanSummary plan;
  std::unique_ptr<InitialState> initial;
  Decomposition decomposition;
  std::vector<CellValue> sources;
  std::vector<std::size_t> forced;  ///< The field of each.
  std::vector<SnapshotSettings> snapshots;
};

}  // namespace onepass::solver
