#pragma once

#include "io/fields/datasets/file_grid.hpp"
#include "onepass/input.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

/// The `grid` section of an input, but for its `ranks`. In an analysis, what the section leaves out
/// comes from `saved`, and what it gives must agree with that. Throws InputError.
Mesh read_mesh(const Entry& root, const io::FileGrid* saved = nullptr);

/// The part of that section which helps to read a file. Throws InputError.
io::GridHints read_grid_hints(const Entry& root);

}  // namespace onepass::solver
