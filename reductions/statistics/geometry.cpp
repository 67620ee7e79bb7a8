#include "reductions/statistics/geometry.hpp"

#include <algorithm>
#include <optional>

namespace onepass::detail::geometry {
namespace {

Quantity along_uniform(Graph& graph, int axis, Quantity index) {
  return graph.grid().lower[axis] + index * graph.grid().spacing(axis);
}

}  // namespace

Quantity metric(Graph& graph, int axis, Metric which) { return {graph, graph.metric(axis, which)}; }

Quantity position(Graph& graph, int axis) {
  if (!graph.mesh().uniform(axis)) return metric(graph, axis, Metric::centre);
  return along_uniform(graph, axis, Quantity(graph, graph.cell_index(axis)) + 0.5);
}

Quantity lower_face(Graph& graph, int axis) {
  if (!graph.mesh().uniform(axis)) return metric(graph, axis, Metric::lower_face);
  return along_uniform(graph, axis, {graph, graph.cell_index(axis)});
}

Quantity width(Graph& graph, int axis) {
  const bool equal = !graph.mesh().stretched(axis) && !graph.mesh().refined(axis);
  return equal ? constant(graph, graph.grid().spacing(axis)) : metric(graph, axis, Metric::width);
}

Quantity level(Graph& graph) {
  const Mesh& mesh = graph.mesh();
  return mesh.refined() ? metric(graph, mesh.level_axis(), Metric::level) : constant(graph, 0);
}

Quantity volume(Graph& graph) {
  if (graph.own_volume != no_node) return {graph, graph.own_volume};
  const Mesh& mesh = graph.mesh();
  std::optional<Quantity> product;
  const auto include = [&](Quantity factor) { product = product ? *product * factor : factor; };
  for (int axis = 0; axis < 3; ++axis) {
    if (!mesh.even(axis)) continue;
    if (mesh.refined()) product = metric(graph, mesh.level_axis(), Metric::even_volume);
    if (!mesh.refined()) include(width(graph, axis));
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (!mesh.even(axis)) include(metric(graph, axis, Metric::volume));
  }
  return *product;
}

bool equal_volumes(const Graph& graph, const Keys& keys) {
  if (graph.own_volume != no_node) return graph[graph.own_volume].form == Form::constant;
  const Mesh& mesh = graph.mesh();
  for (int axis = 0; axis < 3; ++axis) {
    const bool keyed = std::any_of(keys.begin(), keys.end(),
                                   [&](NodeId key) { return graph.axis_of(key) == axis; });
    if (mesh.refined(axis) || (!keyed && (mesh.curved(axis) || mesh.stretched(axis)))) return false;
  }
  return true;
}

std::optional<Quantity> scale_factor(Graph& graph, int axis) {
  if (!is_angle(graph.mesh().geometry.coordinates, axis)) return std::nullopt;
  const Quantity radius = position(graph, 0);
  return axis == 1 ? radius : radius * operate(Op::sin, position(graph, 1));
}

std::optional<Quantity> curvature(Graph& graph, int line, int towards) {
  if (!is_angle(graph.mesh().geometry.coordinates, line) || towards >= line) return std::nullopt;
  const Quantity inverse = 1.0 / position(graph, 0);
  return towards == 0 ? inverse : inverse * (1.0 / operate(Op::tan, position(graph, 1)));
}

Quantity net_outflow(Quantity flux, int axis) {
  Graph& graph = *flux.graph;
  const Mesh& mesh = graph.mesh();
  const bool spherical = mesh.geometry.coordinates == Coordinates::spherical;
  // A face's area and a cell's volume are both products of one factor for each axis.
  const auto size = [&](int along) {
    return mesh.curved(along) ? metric(graph, along, Metric::volume) : width(graph, along);
  };
  if (mesh.curved(axis)) {
    const Quantity face = lower_face(graph, axis);
    flux = flux * (axis == 1 ? operate(Op::sin, face) : spherical ? face * face : face);
  }
  Quantity net = (shifted(flux, axis, 1) - flux) / size(axis);
  if (!is_angle(mesh.geometry.coordinates, axis)) return net;
  const Quantity depth = width(graph, 0);
  net = net * ((spherical ? depth * (lower_face(graph, 0) + 0.5 * depth) : depth) / size(0));
  return axis == 1 ? net : net * (width(graph, 1) / size(1));
}

Quantity random(Quantity seed) {
  const auto index = [&](int axis) {
    return Quantity(*seed.graph, seed.graph->cell_index(axis, true));
  };
  return operate(Op::random, seed, operate(Op::random, seed, index(2), index(1)), index(0));
}

std::pair<std::int64_t, NodeId> cell_at(Graph& graph, int axis, double coordinate) {
  const auto [cell, nudged] = graph.mesh().locate(axis, coordinate);
  if (!graph.mesh().refined(axis)) return {cell, no_node};
  // Whether the point is past a cell's lower face. At the level-0 cell's own faces, the answer is
  // taken from that cell, so that round-off cannot leave the point in no fine cell.
  const Quantity plane = metric(graph, axis, Metric::plane);
  const auto own = static_cast<double>(cell);
  const Quantity past =
      shifted(plane, axis, -1) < own || (plane == own && lower_face(graph, axis) <= nudged);
  return {cell, shifted(past, axis, 1) < past};
}

}  // namespace onepass::detail::geometry
