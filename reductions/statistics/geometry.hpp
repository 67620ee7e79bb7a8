#pragma once
// The mesh as nodes of the graph, so that planning and the back ends need not know it. On a uniform
// axis these fold to constants, and on others they read a table.

#include <optional>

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

// The shape of cylindrical and spherical coordinates, at the cell's centre.

/// The length of a unit step along an axis, such as r for an angle, or nothing if that is 1.
std::optional<Quantity> scale_factor(Graph& graph, int axis);
/// How sharply the lines along one axis bend away from the direction of another, or nothing if they
/// do not. A circle of radius r has the curvature 1/r.
std::optional<Quantity> curvature(Graph& graph, int line, int towards);
/// What flows out through a cell's two faces across an axis, over the cell's volume. It takes the
/// flux on the lower face.
Quantity net_outflow(Quantity flux, int axis);

/// Whether the grid ends at walls along an axis, with nothing of a value beyond them to read.
bool ends_at_walls(const Graph& graph, NodeId value, int axis);

// These three throw InputError if they need to know whether the axis is periodic, and nothing says.

/// An operand in the form that its neighbours along an axis read, up to `reach` cells away.
Quantity for_neighbours(Graph& graph, NodeId operand, int axis, int reach);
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

/// The same value in the grid's own cells. Past a periodic edge, the positions and indices in it
/// are those of the cell that is repeated there.
Quantity wrapped(Quantity value);

}  // namespace onepass::detail::geometry
