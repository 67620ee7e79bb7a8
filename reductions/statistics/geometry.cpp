#include "reductions/statistics/geometry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "onepass/error.hpp"
#include "reductions/graph/program.hpp"
#include "reductions/statistics/walls.hpp"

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
    const Reduction& reduction = graph.reduction(graph[id].reduction);
    const std::int64_t margin = graph.margins(reduction.keys)[axis];
    if (margin == 0) continue;
    const Program program = lower(graph, {reduction.value, reduction.second()});
    for (const Instruction& load : program.code) {
      if (load.kind != Instruction::Kind::load) continue;
      const auto readable = graph.readable.find(program.fields[load.field_index]);
      if (readable != graph.readable.end() &&
          (load.offset[axis] - margin < readable->second.low[axis] ||
           load.offset[axis] + margin > readable->second.high[axis])) {
        return false;
      }
    }
  }
  return true;
}

/// Builds a per-cell node again, with `planes` more ghost planes in each profile along an axis that
/// it looks up. On a periodic axis, a profile whose fields lack those ghost cells wraps around
/// instead.
NodeId with_ghost_planes(Graph& graph, NodeId root, int axis, int planes) {
  const auto is_keyed = [&](NodeId id) { return (graph[id].key_axes >> axis & 1U) != 0; };
  if (!is_keyed(root)) return root;
  std::map<NodeId, NodeId> lookups;
  for (const NodeId lookup : graph.closure({root}, false)) {
    if (graph[lookup].form != Form::lookup || !is_keyed(lookup)) continue;
    std::map<NodeId, NodeId> keys;
    for (const NodeId id : graph.closure({lookup}, true)) {
      if (graph.axis_of(id) == axis) keys[id] = graph.plane(axis, graph[id].margin + planes);
    }
    const NodeId wider = graph.rewrite(lookup, keys, is_keyed);
    const bool wraps = graph.mesh().periodic(axis) && !can_read(graph, wider, axis);
    if (wraps) expect_periodicity(graph.mesh(), axis);
    lookups[lookup] = wraps ? lookup : wider;
  }
  return graph.rewrite(root, lookups, is_keyed);
}

/// The same per-cell node, in which the user's index along a periodic axis wraps around in the
/// ghost cells. So does random(), which is made from it.
NodeId with_wrapped_index(Graph& graph, NodeId root, int axis) {
  const NodeId own = graph.cell_index(axis, true);
  const auto enters = [&](NodeId id) { return id >= own && (graph[id].axes >> axis & 1U) != 0; };
  if (!std::ranges::binary_search(graph.closure({root}, true, enters), own)) return root;
  expect_periodicity(graph.mesh(), axis);
  NodeId period = graph.constant(static_cast<double>(graph.grid().cells[axis]));
  if (graph.mesh().refined(axis))
    period = graph.operate(Op::multiply, period, graph.metric(axis, Metric::ratio));
  const NodeId index = graph.cell_index(axis);
  const NodeId turns = graph.operate(Op::floor, graph.operate(Op::divide, index, period));
  const NodeId wrapped =
      graph.operate(Op::subtract, index, graph.operate(Op::multiply, turns, period));
  // Only what is computed from the index is built anew.
  std::set<NodeId> affected{own};
  for (const NodeId id : graph.closure({root}, true, enters)) {
    const auto is_affected = [&](NodeId part) { return affected.contains(part); };
    bool uses = std::ranges::any_of(graph[id].operands, is_affected);
    if (graph[id].form == Form::result) {
      const Reduction& reduction = graph.reduction(graph[id].reduction);
      uses = graph.margins(reduction.keys)[axis] > 0 &&
             (uses || is_affected(reduction.value) || is_affected(reduction.second()));
    }
    if (uses) affected.insert(id);
  }
  return graph.rewrite(root, {{own, wrapped}}, [&](NodeId id) { return affected.contains(id); });
}

/// An operand in the form that its neighbours along an axis read, up to `reach` cells away.
NodeId for_neighbours(Graph& graph, NodeId operand, int axis, int reach) {
  const Mesh& mesh = graph.mesh();
  if (mesh.geometry.make_ghosts || mesh.stretched(axis) || !mesh.midway(axis))
    expect_periodicity(mesh, axis);
  operand = graph.in_cells(operand);
  if (walls::bound(mesh, axis)) return operand;
  operand = with_ghost_planes(graph, operand, axis, reach);
  return mesh.periodic(axis) ? with_wrapped_index(graph, operand, axis) : operand;
}

/// The central difference of the grid's order, for cells of equal spacing.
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

NodeId central_difference(Graph& graph, NodeId centre, int axis, bool second) {
  const Mesh& mesh = graph.mesh();
  if (mesh.uniform(axis)) return difference(graph, centre, axis, second, mesh.grid.spacing(axis));
  const NodeId first = difference(graph, centre, axis, false, 1);
  const NodeId inverse = graph.metric(axis, Metric::inverse_slope);
  if (!second) return graph.operate(Op::multiply, first, inverse);
  const NodeId bent = graph.operate(Op::multiply, first, graph.metric(axis, Metric::bend));
  const NodeId change = graph.operate(Op::subtract, difference(graph, centre, axis, true, 1), bent);
  return graph.operate(Op::multiply, change, graph.operate(Op::multiply, inverse, inverse));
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

NodeId shift(Graph& graph, NodeId operand, int axis, int cells, bool on_faces) {
  if (cells == 0 || (graph[operand].axes >> axis & 1U) == 0) return operand;
  operand = for_neighbours(graph, operand, axis, std::abs(cells));
  if (!walls::bound(graph.mesh(), axis)) return graph.shift(operand, axis, cells);
  return walls::shift(graph, operand, axis, cells, graph.grid().cells[axis] + (on_faces ? 1 : 0));
}

NodeId derivative(Graph& graph, NodeId operand, int axis, bool second) {
  const Node& node = graph[operand];
  const Mesh& mesh = graph.mesh();
  const bool varies = node.per_cell || node.over_time || (node.axes >> axis & 1U) != 0;
  if ((mesh.grid.cells[axis] == 1 && !mesh.refined(axis)) || !varies) return graph.constant(0);
  operand = for_neighbours(graph, operand, axis, mesh.grid.order / 2);
  const NodeId central = central_difference(graph, operand, axis, second);
  return walls::bound(mesh, axis) ? walls::derivative(graph, operand, axis, second, central)
                                  : central;
}

NodeId random(Graph& graph, NodeId seed) {
  const NodeId z = graph.cell_index(2, true);
  const NodeId of_row = graph.operate(Op::random, seed, z, graph.cell_index(1, true));
  const NodeId x = graph.cell_index(0, true);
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
