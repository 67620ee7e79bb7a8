// Reductions over the entries of a result, as over= asks for.

#include "reductions/graph/missing.hpp"
#include "reductions/statistics/keyed_results.hpp"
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
    if (reduction.power == no_node && reduction.region.set == no_set &&
        graph[reduction.value].per_cell)
      present = both(graph, present, has_value(graph, reduction.value));
  }
  return present;
}

/// The volume of each of a result's planes, or nothing if those that are reduced over are all
/// equal. It has fewer keys than the result where the other planes make no difference.
std::optional<Quantity> plane_volumes(Quantity result, unsigned which) {
  Graph& graph = *result.graph;
  const Keys keys = result->keys;
  const auto is_of_faces = [&](NodeId key) { return graph[key].meaning == SlotKind::faces; };
  const bool has_faces = std::ranges::any_of(keys, is_of_faces);
  const NodeId present = has_faces ? no_node : cells_with_values(graph, result);
  const bool own_volume = graph.own_volume != no_node;
  const bool irregular = present != no_node || graph.mask != no_node || graph.grid().partial ||
                         (own_volume && graph[graph.own_volume].per_cell);
  Keys planes;
  bool unequal = false;
  for (int i = 0; i < keys.size(); ++i) {
    const bool of_faces = is_of_faces(keys[i]);
    const int axis = of_faces ? graph[keys[i]].axis : graph.axis_of(keys[i]);
    if (axis == no_axis || !(irregular || has_faces || has_bit(which, i))) continue;
    planes.add(of_faces ? graph.plane(axis) : keys[i]);
    unequal |=
        has_bit(which, i) && (irregular || has_faces || (!own_volume && !graph.mesh().even(axis)));
  }
  if (!unequal) return std::nullopt;
  Quantity volumes =
      integral(graph, without_missing(graph, {graph.constant(1), present, no_node, planes}));
  // A face has the area of the cells that it was taken from, and half the depth of those beside it.
  for (const NodeId key : keys) {
    if (!is_of_faces(key)) continue;
    const int axis = graph[key].axis;
    const Quantity areas =
        volumes / Quantity(graph, graph.listed(graph.plane(axis), Metric::volume));
    volumes = join_faces(areas, areas, axis) * Quantity(graph, graph.listed(key, Metric::volume));
  }
  const NodeId is_known = has_faces && graph.has_fill_values ? has_value(graph, result) : no_node;
  return is_known == no_node ? volumes : select({graph, is_known}, volumes, 0.0);
}

/// A plane with no cells counts for nothing, though its entry is NaN.
Quantity unless_void(Quantity volumes, Quantity value, double otherwise) {
  return select(volumes == 0.0, otherwise, value);
}

/// The total volume of the planes that go into each entry of a reduction over entries.
Quantity total_volumes(Quantity volumes, const Keys& keys, unsigned which) {
  const Keys planes = volumes->keys;
  unsigned reduced = 0;
  for (int i = 0; i < planes.size(); ++i) {
    const auto position = static_cast<int>(std::ranges::find(keys, planes[i]) - keys.begin());
    if (has_bit(which, position)) reduced |= 1U << i;
  }
  return collapse(Accumulator::Sum, volumes, reduced);
}

/// The same as plane_volumes(), but only if the grid can have planes without any cell that counts.
std::optional<Quantity> volumes_if_void(Quantity result, unsigned which) {
  const Graph& graph = *result.graph;
  const bool possible = graph.has_fill_values || graph.mask != no_node || graph.grid().partial;
  return possible ? plane_volumes(result, which) : std::nullopt;
}

}  // namespace

Quantity sum_of_entries(Quantity result, unsigned which) {
  const auto volumes = volumes_if_void(result, which);
  return collapse(Accumulator::Sum, volumes ? unless_void(*volumes, result, 0) : result, which);
}

Quantity integral_of_entries(Quantity result, unsigned which) {
  Graph& graph = *result.graph;
  const Keys keys = result->keys;
  for (int i = 0; i < keys.size(); ++i) {
    if (has_bit(which, i)) result = result * Quantity(graph, graph.listed(keys[i], Metric::width));
  }
  return sum_of_entries(result, which);
}

Quantity mean_of_entries(Quantity result, unsigned which) {
  const Keys keys = result->keys;
  const auto volumes = plane_volumes(result, which);
  double equal_entries = 1;
  for (int i = 0; i < keys.size(); ++i) {
    if (has_bit(which, i) && !(volumes && (*volumes)->keys.has(keys[i])))
      equal_entries *= static_cast<double>(result.graph->entries(keys[i]).count);
  }
  if (!volumes) return collapse(Accumulator::Sum, result, which, equal_entries);
  const Quantity weighted = unless_void(*volumes, result * *volumes, 0);
  const Quantity all = total_volumes(*volumes, keys, which);
  return unless_empty(collapse(Accumulator::Sum, weighted, which, equal_entries) / all, all);
}

Quantity min_of_entries(Quantity result, unsigned which) {
  const auto volumes = volumes_if_void(result, which);
  if (!volumes) return collapse(Accumulator::Least, result, which);
  const Quantity least =
      collapse(Accumulator::Least, unless_void(*volumes, result, infinity()), which);
  const Quantity all = total_volumes(*volumes, result->keys, which);
  return unless_empty(unless_void(all, least, not_a_number()), all);
}

Quantity max_of_entries(Quantity result, unsigned which) { return -min_of_entries(-result, which); }

}  // namespace onepass::detail::statistics
