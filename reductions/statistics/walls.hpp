#pragma once
// Derivatives and shifts at walls where the host has no ghost cells. They read only the cells
// inside the domain, whatever the expression is made of.

#include "reductions/graph/graph.hpp"

namespace onepass::detail::walls {

/// Whether the grid ends at walls along an axis, with nothing beyond them to read.
bool bound(const Mesh& mesh, int axis);

/// The first or second derivative of a per-cell node. It is `central` wherever that difference fits
/// between the walls, and a one-sided difference in the cells nearer to them.
NodeId derivative(Graph& graph, NodeId operand, int axis, bool second, NodeId central);

/// The operand so many cells further on, or NaN where that is through a wall. Along the axis it has
/// `points` values: one for each cell, or one more if it lies on faces.
NodeId shift(Graph& graph, NodeId operand, int axis, int cells, std::int64_t points);

}  // namespace onepass::detail::walls
