#pragma once

#include "io/fields/datasets/file_grid.hpp"
#include "onepass/input.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

/// Reads the input's `grid` section, except for `ranks`. In an analysis, whatever the section
/// leaves out comes from `saved`, and the rest must agree with it. Throws InputError.
Mesh read_mesh(const Entry& root, const io::FileGrid* saved = nullptr);

/// Reads just the part of `grid` that helps to interpret a file. Throws InputError.
io::GridHints read_grid_hints(const Entry& root);

}  // namespace onepass::solver
