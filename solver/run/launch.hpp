#pragma once

#include <mpi.h>

namespace onepass::solver {

/// Warns if a launcher started several processes, but MPI has made each a run of one rank. That
/// happens when `srun` or `mpiexec` does not match the MPI library. It is no error, because a job
/// may also use its launcher to start many separate runs.
void warn_of_separate_runs(MPI_Comm comm);

}  // namespace onepass::solver
