#pragma once
// The mesh as nodes of the graph, so that planning and the back ends need not know it. On a uniform
// axis these fold to constants, and on others they read a table.

#include "reductions/graph/quantity.hpp"

namespace onepass::detail::geometry {

Quantity metric(Graph& graph, int axis, Metric which);
Quantity position(Graph& graph, int axis);
Quantity lower_face(Graph& graph, int axis);
Quantity width(Graph& graph, int axis);
Quantity level(Graph& graph);
Quantity volume(Graph& graph);
/// Whether cells that share an entry of these keys all have one volume.
bool equal_volumes(const Graph& graph, const Keys& keys);

// These two throw InputError if they need to know whether the axis is periodic, and nothing says.

/// Like Graph::shift(), but true to the grid's edges: profiles take their outer planes from the
/// ghost cells, indices wrap on a periodic axis, and a wall without ghost cells gives NaN.
Quantity shift(Quantity operand, int axis, int cells, bool on_faces);
/// A central difference of the grid's order, written out as shifts. It is one-sided at a wall
/// without ghost cells.
Quantity derivative(Quantity operand, int axis, bool second);

/// Uniform in [0, 1), from the seed and the cell's global index alone.
Quantity random(Quantity seed);

/// Along one axis, the level-0 cell that holds a coordinate, and a mask for the cell of any level
/// that does, if there can be several. Throws InputError outside the domain.
std::pair<std::int64_t, NodeId> cell_at(Graph& graph, int axis, double coordinate);

}  // namespace onepass::detail::geometry
