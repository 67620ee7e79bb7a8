#pragma once

#include "solver/run/run.hpp"

namespace onepass::solver {

/// Collective. Records a row of every output for each time in the files of --analyze. Throws Error
/// or InputError.
ExitStatus analyze(MPI_Comm comm, const Command& command);

}  // namespace onepass::solver
