#pragma once
// Finds how an input has changed since a checkpoint was written.

#include <cstdint>
#include <string>
#include <vector>

#include "solver/input/problem.hpp"
#include "solver/run/checkpoint.hpp"

namespace onepass::solver {

/// A hash of the `initial` section, with the constants and fields that it uses.
std::int64_t initial_hash(const Input& input);
/// The same hash of `sources`, as text. It is empty if there are no sources.
std::string sources_hash(const Input& input);
std::string diagnostic_names(const Problem& problem);

/// Returns a line of explanation for each change that is allowed but has no effect. `over` says
/// that the run has no step left to take.
std::vector<std::string> idle_changes(const CheckpointHeader& saved, const Problem& problem,
                                      bool over);

}  // namespace onepass::solver
