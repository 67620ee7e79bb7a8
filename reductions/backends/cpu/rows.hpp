#pragma once
// The instructions that only the rows of a set have.

#include "reductions/base/set_views.hpp"
#include "reductions/graph/graph.hpp"

namespace onepass::detail::loops {

/// Converts n values of a column, which need not be aligned.
void load_column(const ColumnPlace& first, ColumnType type, int n, double* out);

/// Evaluates a node of the form grid_read for n rows.
void read_grid(const Mesh& mesh, const Blocks& blocks, const Node& node, int n,
               const std::array<const double*, 3>& operands, double* out);

}  // namespace onepass::detail::loops
