#include "reductions/statistics/staggering.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "onepass/error.hpp"
#include "reductions/statistics/geometry.hpp"

namespace onepass::detail::staggering {
namespace {

/// The value at the centre, from those on the two faces.
NodeId interpolate(Graph& graph, NodeId lower, NodeId upper, int axis) {
  if (graph.mesh().midway(axis))
    return graph.operate(Op::multiply, graph.operate(Op::add, lower, upper), graph.constant(0.5));
  const NodeId share = graph.metric(axis, Metric::upper_share);
  const NodeId rest = graph.operate(Op::subtract, graph.constant(1), share);
  const NodeId of_lower = graph.operate(Op::multiply, lower, rest);
  return graph.operate(Op::add, of_lower, graph.operate(Op::multiply, upper, share));
}

void move_to(Graph& graph, Sited& value, int axis, Site site) {
  const Site from = std::exchange(value.sites[axis], site);
  if (from == Site::any && site == Site::face && (graph[value.node].axes >> axis & 1U) != 0) {
    const NodeId centre = geometry::position(graph, axis);
    value.node = graph.substitute(value.node, centre, geometry::lower_face(graph, axis));
  }
  if (from == Site::face && site == Site::centre)
    value.node = interpolate(graph, value.node, graph.shift(value.node, axis, 1), axis);
}

bool is_logical(Op op) {
  return op == Op::less || op == Op::less_equal || op == Op::equal || op == Op::not_equal ||
         op == Op::both || op == Op::either || op == Op::fails;
}

}  // namespace

Sited centre(Graph& graph, Sited value) {
  for (int axis = 0; axis < 3 && value.node != no_node; ++axis)
    move_to(graph, value, axis, Site::centre);
  return value;
}

std::vector<Face> faces_of(Graph& graph, const Sited& value) {
  std::vector<Face> faces{{value.node, 0}};
  for (int axis = 0; axis < 3; ++axis) {
    if (value.sites[axis] != Site::face) continue;
    for (const Face& lower : std::vector(faces))
      faces.push_back({graph.shift(lower.value, axis, 1), lower.upper | 1U << axis});
  }
  return faces;
}

NodeId centre_of(Graph& graph, const Sited& value, const std::function<NodeId(NodeId)>& function) {
  std::vector<NodeId> values;
  for (const Face& face : faces_of(graph, value)) values.push_back(function(face.value));
  for (int axis = 0; axis < 3; ++axis) {
    if (value.sites[axis] != Site::face) continue;
    for (std::size_t i = 0; i < values.size() / 2; ++i)
      values[i] = interpolate(graph, values[2 * i], values[2 * i + 1], axis);
    values.resize(values.size() / 2);
  }
  return values[0];
}

Sited operate(Graph& graph, Op op, std::array<Sited, 3> operands) {
  const std::span given(operands.data(), operand_count(op));
  const bool centres = is_logical(op) && std::ranges::any_of(given, [&](const Sited& value) {
                         return graph[value.node].per_cell;
                       });
  Sites sites{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto some_at = [&](Site site) {
      return std::ranges::any_of(given,
                                 [&](const Sited& value) { return value.sites[axis] == site; });
    };
    sites[axis] = centres || some_at(Site::centre) ? Site::centre
                  : some_at(Site::face)            ? Site::face
                                                   : Site::any;
    for (Sited& value : given) move_to(graph, value, axis, sites[axis]);
  }
  return {graph.operate(op, operands[0].node, operands[1].node, operands[2].node), sites};
}

NodeId over_faces(Graph& graph, Op op, const Sited& value) {
  NodeId best = value.node;
  for (int axis = 0; axis < 3; ++axis) {
    if (value.sites[axis] == Site::face) best = graph.operate(op, best, graph.shift(best, axis, 1));
  }
  return best;
}

Sited derivative(Graph& graph, Sited value, int axis) {
  if (std::exchange(value.sites[axis], Site::centre) != Site::face) {
    return {geometry::derivative(graph, value.node, axis, false), value.sites};
  }
  const NodeId change = graph.operate(Op::subtract, graph.shift(value.node, axis, 1), value.node);
  return {graph.operate(Op::divide, change, geometry::width(graph, axis)), value.sites};
}

Sited laplacian(Graph& graph, const Sited& value) {
  if (graph.mesh().geometry.coordinates != Coordinates::cartesian) {
    throw InputError("it is for Cartesian grids; write it out with ddx, ddy and ddz");
  }
  if (std::ranges::count(value.sites, Site::face) > 0) {
    throw InputError("its argument lies on faces; take centre() of it first");
  }
  NodeId total = geometry::derivative(graph, value.node, 0, true);
  for (const int axis : {1, 2}) {
    total = graph.operate(Op::add, total, geometry::derivative(graph, value.node, axis, true));
  }
  return {total, at_centres};
}

Sited shift(Graph& graph, Sited value, int axis, double cells) {
  const bool half = cells != std::floor(cells);
  if (half && value.sites[axis] == Site::centre) {
    throw InputError(fmt::format(
        "{0}={1} is a half shift, but its argument does not lie on {0} faces", "xyz"[axis], cells));
  }
  if (half) move_to(graph, value, axis, Site::face);
  const bool on_faces = value.sites[axis] == Site::face;
  if (half) value.sites[axis] = Site::centre;
  const int whole = static_cast<int>(std::ceil(cells));
  // A cell's own upper face is never past the edge of the grid.
  if (cells == 0.5) return {graph.shift(value.node, axis, 1), value.sites};
  return {geometry::shift(graph, value.node, axis, whole, on_faces), value.sites};
}

}  // namespace onepass::detail::staggering
