#pragma once
// Matches what an earlier run saved with the outputs and time functions of this one.

#include <mpi.h>

#include "diagnostics/schedule/sampler_state.hpp"
#include "diagnostics/service/diagnostic_set.hpp"
#include "diagnostics/service/kept_arrays.hpp"

namespace onepass::detail {

/// The grid that the definitions are on. Levels of refinement are no part of it, since they come
/// and go during a run.
GridRecord record_grid(Definitions& definitions);
/// Throws InputError if a saved state is of another grid.
void check_same_grid(const GridRecord& saved, const GridRecord& now);

/// Collective. The state that this run starts from, with an entry for each output and each time
/// function. It also sets each layout's `resume_after`, and the starts of its periods. Throws
/// InputError for a time function that would have a gap.
SamplerState resume(MPI_Comm comm, const Definitions& definitions, DiagnosticSet& set,
                    SamplerState saved, const KeptArrays& arrays, std::set<std::string>& notices);

/// Collective. Records which series the open sinks are writing.
void note_identities(MPI_Comm comm, const DiagnosticSet& set, SamplerState& state);

}  // namespace onepass::detail
