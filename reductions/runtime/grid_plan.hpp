#pragma once
// Turns passes over a grid into steps, with all that must happen before and between them.

#include "reductions/runtime/collective_runner.hpp"
#include "reductions/runtime/setting.hpp"

namespace onepass::detail {

/// Adds the passes over these cells, an all-reduce for each, and the steps of any spectra.
void add_grid_passes(Plan& plan, CompiledPasses& compiled, const Setting& setting, Domain& given,
                     CollectiveRunner& runner);

/// Collective. One rank compiles the kernels for each kind of GPU, and the others load them.
/// Otherwise each rank compiles at its first launch.
void share_kernels(CompiledPasses& compiled, const Communicator& comm);

}  // namespace onepass::detail
