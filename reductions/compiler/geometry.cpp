#include "reductions/compiler/geometry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "onepass/error.hpp"

namespace onepass::detail::geometry {

NodeId position(Graph& graph, int axis) {
  const NodeId index = graph.cell_index(axis);
  const NodeId centre = graph.operate(Op::add, index, graph.constant(0.5));
  const NodeId distance =
      graph.operate(Op::multiply, centre, graph.constant(graph.grid().spacing(axis)));
  return graph.operate(Op::add, graph.constant(graph.grid().lower[axis]), distance);
}

NodeId volume(Graph& graph) {
  const Grid& grid = graph.grid();
  return graph.constant(grid.spacing(0) * grid.spacing(1) * grid.spacing(2));
}

NodeId derivative(Graph& graph, NodeId operand, int axis, bool second) {
  const Node& node = graph[operand];
  const bool varies = node.per_cell || node.stateful || (node.axes >> axis & 1U) != 0;
  if (graph.grid().cells[axis] == 1 || !varies) return graph.constant(0);
  const Differences differences = central_differences(graph.grid().order);
  const double spacing = graph.grid().spacing(axis);
  const NodeId centre = graph.in_cells(operand);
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

NodeId random(Graph& graph, NodeId seed) {
  const NodeId z = graph.cell_index(2);
  const NodeId of_row = graph.operate(Op::random, seed, z, graph.cell_index(1));
  const NodeId x = graph.cell_index(0);
  return graph.operate(Op::random, seed, of_row, x);
}

Index3 cell_at(const Grid& grid, const Point3& point) {
  Index3 cell{};
  for (int axis = 0; axis < 3; ++axis) {
    if (!(point[axis] >= grid.lower[axis] && point[axis] <= grid.upper[axis])) {
      throw InputError(fmt::format("{}={} is outside the domain, which spans {} to {}", "xyz"[axis],
                                   point[axis], grid.lower[axis], grid.upper[axis]));
    }
    // A face given with round-off, such as 0.3 on a grid of tenths, is still that face.
    const double slack = 4 * std::numeric_limits<double>::epsilon() *
                         std::max(std::abs(grid.lower[axis]), std::abs(grid.upper[axis]));
    const double index = (point[axis] - grid.lower[axis] + slack) / grid.spacing(axis);
    cell[axis] = std::min(static_cast<std::int64_t>(index), grid.cells[axis] - 1);
  }
  return cell;
}

}  // namespace onepass::detail::geometry
