#pragma once
// How an input has changed since a checkpoint.

#include <cstdint>
#include <string>
#include <vector>

#include "solver/input/problem.hpp"
#include "solver/run/checkpoint.hpp"

namespace onepass::solver {

/// Of the `initial` section, with the constants and fields that it uses.
std::int64_t initial_hash(const Input& input);
/// The same of `sources`, as text, which is empty if there are none.
std::string sources_hash(const Input& input);
std::string diagnostic_names(const Problem& problem);

/// A line for each change that is allowed, but does nothing. `over` is whether the run has no step
/// left to take.
std::vector<std::string> idle_changes(const CheckpointHeader& saved, const Problem& problem,
                                      bool over);

}  // namespace onepass::solver
