#pragma once
// How much memory a run needs. `--check` prints it, and a run that would not fit is refused by it.

#include "solver/input/problem.hpp"

namespace onepass::solver {

/// A rank's bytes.
struct MemoryNeed {
  /// Where the fields are, on the host or the GPU: the solution with its stages and sources.
  double solution = 0;
  /// There too: the copies that the services make for ghost cells and spectra.
  double copies = 0;
  /// The services' records and results, whose size does not fall with more ranks.
  double results = 0;
  /// On the host: fields on their way in from `initial`, or out to a file.
  double staging = 0;

  [[nodiscard]] double total() const { return solution + copies + results + staging; }
};

MemoryNeed memory_need(const Problem& problem, int rank);

/// Collective. Throws InputError if a node has too little for its ranks. A GPU's own memory is
/// checked as it is allocated.
void check_memory(MPI_Comm comm, const Problem& problem, const Machine& machine);

}  // namespace onepass::solver
