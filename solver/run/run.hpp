#pragma once

#include "solver/input/problem.hpp"

namespace onepass::solver {

enum ExitStatus : int { success, failure, bad_input, not_finite, interrupted };

/// Thrown when the solution is no longer finite.
class BlowUp : public Error {
 public:
  using Error::Error;
};

/// From now on SIGTERM, SIGINT and SIGUSR1 end a run cleanly at its next step.
void catch_signals();
/// Whether this rank has received one of those signals.
bool was_signalled();

/// Collective. Does what the command line asks. Throws Error, InputError or BlowUp.
ExitStatus run(MPI_Comm comm, const Command& command);

}  // namespace onepass::solver
