#pragma once

#include "reductions/base/set_views.hpp"
#include "reductions/mesh/mesh.hpp"

namespace onepass::detail {

/// Makes the tables that find a position among a rank's blocks. A position in the domain lies in
/// exactly one block of one rank. A block also reaches `spare` cells beyond its own.
void tabulate_locator(const Mesh& mesh, const Blocks& blocks, const Index3& spare, SetViews& into);

}  // namespace onepass::detail
