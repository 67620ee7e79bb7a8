#pragma once
// The parts of a message that depend on the host's language: blocks, and the names of settings.

#include <string>

#include "onepass/grid.hpp"

namespace onepass::detail {

/// A box, given in the host's indices, as the host would write it. The same 32 by 16 cells are
/// "(1:32, 1:16)" in Fortran, "[0:16, 0:32]" for a Python array with the axes "yx", and
/// "[0:32, 0:16, 0:1]" in C and C++. An axis that the host does not have is shown, last, only if
/// the box does not fit the grid along it.
std::string describe(const Box& box, const Grid& grid);

/// What a message may ask the host to use.
enum class Remedy { second_order, make_ghosts, partial, set_blocks };

/// Such as `make_ghosts=True` in Python, or `set_geometry(make_ghosts=.true.)` in Fortran.
const char* spelling(Remedy remedy, const Grid& grid);

}  // namespace onepass::detail
