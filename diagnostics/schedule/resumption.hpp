#pragma once
// Matches what an earlier run saved with the outputs and time functions of this one.

#include <mpi.h>

#include "diagnostics/schedule/progress.hpp"
#include "diagnostics/service/agenda.hpp"

namespace onepass::detail {

/// What an output's cadence is saved under.
std::string name_of(const Agenda::Output& output);

/// The grid that the definitions are on. Levels of refinement are no part of it, since they come
/// and go during a run.
GridRecord record_grid(Definitions& definitions);
/// Throws InputError if a saved state is of another grid.
void check_same_grid(const GridRecord& saved, const GridRecord& now);

/// Collective. Where this agenda starts from, with an entry for each output and each history. Sets
/// each layout's `resume_after`. Throws InputError for a time mean or integral that would have a
/// gap.
Progress resume(MPI_Comm comm, const Definitions& definitions, Agenda& agenda,
                const Progress& saved);

/// Collective. Records which series the open sinks are writing.
void note_identities(MPI_Comm comm, const Agenda& agenda, Progress& progress);

}  // namespace onepass::detail
