#pragma once
// Estimates the memory that a run needs. `--check` prints the estimate, and a run that would not
// fit is refused.

#include "solver/input/problem.hpp"

namespace onepass::solver {

/// The bytes that one rank needs.
struct MemoryNeed {
  /// The fields, with their stages and sources. They are on the GPU if the run uses one.
  double solution = 0;
  /// The services' temporary copies for ghost cells and spectra, in the same memory as the fields.
  double copies = 0;
  /// The services' records and results, with this rank's share of large maps.
  double results = 0;
  /// In a run on a GPU, how much less than those the host needs for the services.
  double spared_by_gpu = 0;
  /// On the host: fields on their way in from `initial`, or out to a file.
  double staging = 0;
  /// On the host, and not part of the total: the copies from which checkpoints and snapshots are
  /// written while the run goes on. A run that has no room for them does without.
  double spares = 0;

  [[nodiscard]] double total() const { return solution + copies + results + staging; }
};

MemoryNeed memory_need(const Problem& problem, int rank);

/// Collective. Throws InputError if a node has too little for its ranks. A GPU's own memory is
/// checked as it is allocated.
void check_memory(MPI_Comm comm, const Problem& problem, const Machine& machine);

}  // namespace onepass::solver
