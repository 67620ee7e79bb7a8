// Reductions over the entries of a result, as over= asks for.

#include "reductions/graph/missing.hpp"
#include "reductions/statistics/statistics.hpp"

namespace onepass::detail::statistics {
namespace {

bool has_bit(unsigned bits, int which) { return (bits >> which & 1U) != 0; }

/// The cells that a result's reductions could read, if some are missing.
NodeId cells_with_values(Graph& graph, NodeId result) {
  NodeId present = no_node;
  for (const NodeId id : graph.closure({result}, false)) {
    if (!graph.has_fill_values || graph[id].form != Form::result) continue;
    const Reduction reduction = graph.reduction(graph[id].reduction);
    if (reduction.power == no_node && graph[reduction.value].per_cell)
      present = both(graph, present, has_value(graph, reduction.value));
  }
  return present;
}

/// The volume of each of a result's planes, or no_node if those that are reduced over are all
/// equal. It has fewer keys than the result where the other planes make no difference.
NodeId plane_volumes(Graph& graph, NodeId result, unsigned which) {
  const Keys keys = graph[result].keys;
  const NodeId present = cells_with_values(graph, result);
  const bool own_volume = graph.own_volume != no_node;
  const bool irregular = present != no_node || graph.grid().partial ||
                         (own_volume && graph[graph.own_volume].per_cell);
  Keys planes;
  bool unequal = false;
  for (int i = 0; i < keys.size(); ++i) {
    const int axis = graph.axis_of(keys[i]);
    if (axis == no_axis || !(irregular || has_bit(which, i))) continue;
    planes.add(keys[i]);
    unequal |= has_bit(which, i) && (irregular || (!own_volume && !graph.mesh().even(axis)));
  }
  if (!unequal) return no_node;
  return integral(graph, without_missing(graph, {graph.constant(1), present, no_node, planes}));
}

/// A plane with no cells counts for nothing, though its entry is NaN.
NodeId unless_void(Graph& graph, NodeId volumes, NodeId value, double otherwise) {
  return graph.operate(Op::select, graph.operate(Op::equal, volumes, graph.constant(0)),
                       graph.constant(otherwise), value);
}

/// The total volume of the planes that go into each entry of a reduction over entries.
NodeId total_volumes(Graph& graph, NodeId volumes, const Keys& keys, unsigned which) {
  const Keys planes = graph[volumes].keys;
  unsigned reduced = 0;
  for (int i = 0; i < planes.size(); ++i) {
    const auto position = static_cast<int>(std::ranges::find(keys, planes[i]) - keys.begin());
    if (has_bit(which, position)) reduced |= 1U << i;
  }
  return graph.collapse(Accumulator::Sum, volumes, reduced, graph.constant(1));
}

/// Whether a grid can have planes without any cell that counts.
bool may_have_void_planes(const Graph& graph) {
  return graph.has_fill_values || graph.grid().partial;
}

}  // namespace

NodeId sum_of_entries(Graph& graph, NodeId result, unsigned which) {
  const NodeId volumes =
      may_have_void_planes(graph) ? plane_volumes(graph, result, which) : no_node;
  if (volumes != no_node) result = unless_void(graph, volumes, result, 0);
  return graph.collapse(Accumulator::Sum, result, which, graph.constant(1));
}

NodeId mean_of_entries(Graph& graph, NodeId result, unsigned which) {
  const Keys keys = graph[result].keys;
  const NodeId volumes = plane_volumes(graph, result, which);
  double equal_entries = 1;
  for (int i = 0; i < keys.size(); ++i) {
    if (has_bit(which, i) && (volumes == no_node || graph.axis_of(keys[i]) == no_axis))
      equal_entries *= static_cast<double>(graph.entries(keys[i]).count);
  }
  if (volumes != no_node)
    result = unless_void(graph, volumes, graph.operate(Op::multiply, result, volumes), 0);
  const NodeId total =
      graph.collapse(Accumulator::Sum, result, which, graph.constant(equal_entries));
  if (volumes == no_node) return total;
  const NodeId all = total_volumes(graph, volumes, keys, which);
  return unless_empty(graph, graph.operate(Op::divide, total, all), all);
}

NodeId min_of_entries(Graph& graph, NodeId result, unsigned which) {
  const Keys keys = graph[result].keys;
  const NodeId volumes =
      may_have_void_planes(graph) ? plane_volumes(graph, result, which) : no_node;
  if (volumes != no_node) result = unless_void(graph, volumes, result, infinity());
  const NodeId least = graph.collapse(Accumulator::Least, result, which, graph.constant(1));
  if (volumes == no_node) return least;
  const NodeId all = total_volumes(graph, volumes, keys, which);
  return unless_empty(graph, unless_void(graph, all, least, not_a_number()), all);
}

NodeId max_of_entries(Graph& graph, NodeId result, unsigned which) {
  return graph.operate(Op::negate, min_of_entries(graph, graph.operate(Op::negate, result), which));
}

}  // namespace onepass::detail::statistics
