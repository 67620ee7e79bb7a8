#pragma once
// Changes to an input that a resumed run allows, but that do nothing.

#include <cstdint>
#include <string>
#include <vector>

#include "solver/checkpoint.hpp"
#include "solver/problem.hpp"

namespace onepass::solver {

/// Of the `initial` section, with the constants and fields that it uses.
std::int64_t initial_hash(const Input& input);
std::string diagnostic_names(const Problem& problem);

/// A line for each such change. `over` is whether the run has no step left to take.
std::vector<std::string> idle_changes(const Snapshot& saved, const Problem& problem, bool over);

}  // namespace onepass::solver
