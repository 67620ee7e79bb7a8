#pragma once
// The lists of a state that belong to large maps: the histories of their time functions, and their
// values for a closing row. This is how they leave their owners, and how they come back.

#include <mpi.h>

#include <span>

#include "diagnostics/schedule/sampler_state.hpp"
#include "onepass/state.hpp"

namespace onepass::detail {

/// An array for each list that serialise() leaves out. It has the numbers of one entry after
/// another along x, and this rank's one piece of it points into the state.
std::vector<StateArray> lend_shared(const SamplerState& state, const Sharing& sharing);

/// Whether lend_shared() made an array.
bool is_of_a_map(const StateArray& array);

/// Collective. The bytes of a lent state with all its lists, which do not depend on the number of
/// ranks. Throws Error if they would be too many.
std::string gather_and_serialise(MPI_Comm comm, const ServiceState& lent);

/// Collective. Fills the lists that deserialise() left empty, from pieces of the arrays that may
/// lie on any ranks. Throws InputError if some are missing.
void receive_shared(MPI_Comm comm, SamplerState& saved, std::span<const StateArray> arrays);

/// Collective. Makes a saved list whole or shared, as it is `needed`. Returns false, and empties
/// it, unless it has so many `items` on all ranks together.
template <class Item>
bool fit(MPI_Comm comm, EntryList<Item>& saved, Word items, const Share& needed);

}  // namespace onepass::detail
