#pragma once

#include <mpi.h>

#include <string>
#include <vector>

namespace onepass::solver {

/// Collective. The files of --analyze, with each pattern such as 'flow_*.h5' replaced by its
/// matches. Numbers in their names are in order, so that 9 comes before 10. Throws InputError for a
/// pattern that matches nothing.
std::vector<std::string> expand_patterns(MPI_Comm comm, const std::vector<std::string>& arguments);

}  // namespace onepass::solver
