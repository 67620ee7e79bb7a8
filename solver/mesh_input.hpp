#pragma once

#include "onepass/input.hpp"
#include "solver/mesh.hpp"

namespace onepass::solver {

/// The `grid` section of an input, but for its `ranks`. Throws InputError.
Mesh read_mesh(const Entry& root);

}  // namespace onepass::solver
