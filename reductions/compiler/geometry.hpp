#pragma once
// The grid as nodes of the graph, so that planning and the back ends need not know it.

#include "reductions/compiler/graph.hpp"

namespace onepass::detail::geometry {

NodeId position(Graph& graph, int axis);
NodeId volume(Graph& graph);
/// A central difference of the grid's order, written out as shifts.
NodeId derivative(Graph& graph, NodeId operand, int axis, bool second);
/// Uniform in [0, 1), from the seed and the cell's global index alone.
NodeId random(Graph& graph, NodeId seed);

/// The cell that holds a point; on a face, the upper one. Throws InputError outside the domain.
Index3 cell_at(const Grid& grid, const Point3& point);

}  // namespace onepass::detail::geometry
