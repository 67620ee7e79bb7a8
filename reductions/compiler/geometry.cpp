#include "reductions/compiler/geometry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "onepass/error.hpp"
#include "reductions/compiler/program.hpp"

namespace onepass::detail::geometry {
namespace {

NodeId along_uniform(Graph& graph, int axis, NodeId index) {
  const NodeId distance =
      graph.operate(Op::multiply, index, graph.constant(graph.grid().spacing(axis)));
  return graph.operate(Op::add, graph.constant(graph.grid().lower[axis]), distance);
}

void expect_periodicity(const Mesh& mesh, int axis) {
  if (mesh.says_periodic()) return;
  throw InputError(
      fmt::format("it reads past the edge of the grid along {}, and nothing says whether that axis "
                  "is periodic; "
                  "give periodic as true where the grid wraps around, and as false where it ends",
                  "xyz"[axis]));
}

/// Whether the fields have all the ghost cells that the profiles inside a node read along an axis.
bool can_read(const Graph& graph, NodeId root, int axis) {
  for (const NodeId id : graph.closure({root}, true)) {
    if (graph[id].form != Form::result) continue;
    const Reduction& reduction = graph.reduction(graph[id].index);
    const std::int64_t margin = graph.margins(reduction.keys)[axis];
    if (margin == 0) continue;
    const Program program = lower(graph, {reduction.value, reduction.second()});
    for (const Instruction& load : program.code) {
      if (load.kind != Instruction::Kind::load) continue;
      const auto readable = graph.readable.find(program.fields[load.source]);
      if (readable != graph.readable.end() &&
          (load.offset[axis] - margin < readable->second.low[axis] ||
           load.offset[axis] + margin > readable->second.high[axis])) {
        return false;
      }
    }
  }
  return true;
}

/// The same per-cell node, with each profile along an axis taken over so many more ghost planes. On
/// a periodic axis, one whose fields lack those stays as it is, and wraps.
NodeId with_ghost_planes(Graph& graph, NodeId root, int axis, int planes) {
  const auto is_keyed = [&](NodeId id) { return (graph[id].key_axes >> axis & 1U) != 0; };
  const Mesh& mesh = graph.mesh();
  if (mesh.geometry.make_ghosts || mesh.stretched(axis) || !mesh.midway(axis))
    expect_periodicity(mesh, axis);
  if (!is_keyed(root)) return root;
  std::map<NodeId, NodeId> lookups;
  for (const NodeId lookup : graph.closure({root}, false)) {
    if (graph[lookup].form != Form::lookup || !is_keyed(lookup)) continue;
    std::map<NodeId, NodeId> keys;
    for (const NodeId id : graph.closure({lookup}, true)) {
      if (graph.axis_of(id) == axis)
        keys[id] = graph.plane(axis, static_cast<int>(graph[id].value) + planes);
    }
    const NodeId wider = graph.rewrite(lookup, keys, is_keyed);
    lookups[lookup] = !graph.mesh().periodic(axis) || can_read(graph, wider, axis) ? wider : lookup;
  }
  return graph.rewrite(root, lookups, is_keyed);
}

/// The grid's stencil at a spacing.
NodeId difference(Graph& graph, NodeId centre, int axis, bool second, double spacing) {
  const Differences differences = central_differences(graph.grid().order);
  NodeId total = no_node;
  for (int m = 0; m < differences.radius; ++m) {
    NodeId ahead = graph.shift(centre, axis, m + 1);
    NodeId behind = graph.shift(centre, axis, -m - 1);
    if (second) {
      ahead = graph.operate(Op::subtract, ahead, centre);
      behind = graph.operate(Op::subtract, behind, centre);
    }
    const NodeId change = graph.operate(second ? Op::add : Op::subtract, ahead, behind);
    const double weight =
        second ? differences.second[m] / (spacing * spacing) : differences.first[m] / spacing;
    const NodeId term = graph.operate(Op::multiply, change, graph.constant(weight));
    total = m == 0 ? term : graph.operate(Op::add, total, term);
  }
  return total;
}

}  // namespace

NodeId position(Graph& graph, int axis) {
  if (!graph.mesh().uniform(axis)) return graph.metric(axis, Metric::centre);
  const NodeId index = graph.cell_index(axis);
  return along_uniform(graph, axis, graph.operate(Op::add, index, graph.constant(0.5)));
}

NodeId lower_face(Graph& graph, int axis) {
  if (!graph.mesh().uniform(axis)) return graph.metric(axis, Metric::lower_face);
  return along_uniform(graph, axis, graph.cell_index(axis));
}

NodeId width(Graph& graph, int axis) {
  const bool equal = !graph.mesh().stretched(axis) && !graph.mesh().refined(axis);
  return equal ? graph.constant(graph.grid().spacing(axis)) : graph.metric(axis, Metric::width);
}

NodeId level(Graph& graph) {
  return graph.mesh().refined() ? graph.metric(graph.mesh().level_axis(), Metric::level)
                                : graph.constant(0);
}

NodeId volume(Graph& graph) {
  if (graph.own_volume != no_node) return graph.own_volume;
  const Mesh& mesh = graph.mesh();
  NodeId product = no_node;
  const auto include = [&](NodeId factor) {
    product = product == no_node ? factor : graph.operate(Op::multiply, product, factor);
  };
  for (int axis = 0; axis < 3; ++axis) {
    if (!mesh.even(axis)) continue;
    if (mesh.refined()) product = graph.metric(mesh.level_axis(), Metric::even_volume);
    if (!mesh.refined()) include(width(graph, axis));
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (!mesh.even(axis)) include(graph.metric(axis, Metric::volume));
  }
  return product;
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

NodeId shift(Graph& graph, NodeId operand, int axis, int cells) {
  if (cells == 0 || (graph[operand].axes >> axis & 1U) == 0) return operand;
  return graph.shift(with_ghost_planes(graph, graph.in_cells(operand), axis, std::abs(cells)), axis,
                     cells);
}

NodeId derivative(Graph& graph, NodeId operand, int axis, bool second) {
  const Node& node = graph[operand];
  const Mesh& mesh = graph.mesh();
  const bool varies = node.per_cell || node.stateful || (node.axes >> axis & 1U) != 0;
  if ((mesh.grid.cells[axis] == 1 && !mesh.refined(axis)) || !varies) return graph.constant(0);
  const NodeId centre =
      with_ghost_planes(graph, graph.in_cells(operand), axis, mesh.grid.order / 2);
  if (mesh.uniform(axis)) return difference(graph, centre, axis, second, mesh.grid.spacing(axis));

  const NodeId first = difference(graph, centre, axis, false, 1);
  const NodeId inverse = graph.metric(axis, Metric::inverse_slope);
  if (!second) return graph.operate(Op::multiply, first, inverse);
  const NodeId bent = graph.operate(Op::multiply, first, graph.metric(axis, Metric::bend));
  const NodeId change = graph.operate(Op::subtract, difference(graph, centre, axis, true, 1), bent);
  return graph.operate(Op::multiply, change, graph.operate(Op::multiply, inverse, inverse));
}

NodeId random(Graph& graph, NodeId seed) {
  const NodeId z = graph.cell_index(2);
  const NodeId of_row = graph.operate(Op::random, seed, z, graph.cell_index(1));
  const NodeId x = graph.cell_index(0);
  return graph.operate(Op::random, seed, of_row, x);
}

std::pair<std::int64_t, NodeId> cell_at(Graph& graph, int axis, double coordinate) {
  const auto [cell, nudged] = graph.mesh().locate(axis, coordinate);
  if (!graph.mesh().refined(axis)) return {cell, no_node};
  // Whether the point is past a cell's lower face. At the level-0 cell's own faces, the answer is
  // taken from that cell, so that round-off cannot leave the point in no fine cell.
  const NodeId plane = graph.metric(axis, Metric::plane);
  const NodeId own = graph.constant(static_cast<double>(cell));
  const NodeId first = graph.operate(Op::less, graph.shift(plane, axis, -1), own);
  const NodeId within =
      graph.operate(Op::both, graph.operate(Op::equal, plane, own),
                    graph.operate(Op::less_equal, lower_face(graph, axis), graph.constant(nudged)));
  const NodeId past = graph.operate(Op::either, first, within);
  return {cell, graph.operate(Op::less, graph.shift(past, axis, 1), past)};
}

}  // namespace onepass::detail::geometry
