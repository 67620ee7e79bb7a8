#pragma once
// MPI in a process that may have started it, may start it later, or never will.

#include <mpi.h>

#include <optional>
#include <string>

namespace onepass::detail::python {

/// From now on, communicator() refuses a process that is forked from one of several ranks.
void guard_mpi_from_forks();

/// The communicator with this Fortran handle. Without a handle it is MPI_COMM_SELF, and MPI is
/// started if necessary.
MPI_Comm communicator(std::optional<int> handle);

/// What MPI_Get_library_version gives.
std::string mpi_library();

}  // namespace onepass::detail::python
