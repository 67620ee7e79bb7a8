#include "reductions/statistics/walls.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace onepass::detail::walls {
namespace {

/// A difference formula for one cell: a weight for each of the cells from `first` on.
struct Stencil {
  std::int64_t first = 0;
  std::vector<double> weights;

  /// How much it amplifies noise.
  [[nodiscard]] double gain() const {
    return std::accumulate(weights.begin(), weights.end(), 0.0,
                           [](double a, double b) { return std::hypot(a, b); });
  }
};

/// The derivative, in one cell, of the polynomial through the values of the nearest `points` cells.
Stencil polynomial_stencil(const Mesh& mesh, int axis, std::int64_t cell, int points, bool second) {
  const std::int64_t n = mesh.grid.cells[axis];
  points = static_cast<int>(std::min<std::int64_t>(points, n));
  // An even number of points has one more on the side away from the nearer wall.
  const std::int64_t behind = 2 * cell < n ? (points - 1) / 2 : points / 2;
  Stencil made{std::clamp<std::int64_t>(cell - behind, 0, n - points)};
  const auto distance = [&](int j) {
    return mesh.uniform(axis) ? static_cast<double>(made.first + j - cell) * mesh.grid.spacing(axis)
                              : mesh.centre(axis, made.first + j) - mesh.centre(axis, cell);
  };
  for (int j = 0; j < points; ++j) {
    // The coefficients of 1, h and h^2 in Lagrange's polynomial, where h is the distance.
    std::array<double, 3> of{1, 0, 0};
    for (int k = 0; k < points; ++k) {
      if (k == j) continue;
      const double root = distance(k);
      const double gap = distance(j) - root;
      of = {-root * of[0] / gap, (of[0] - root * of[1]) / gap, (of[1] - root * of[2]) / gap};
    }
    made.weights.push_back(second ? 2 * of[2] : of[1]);
  }
  return made;
}

/// More points give a higher order, but amplify noise. So the two cells nearest a wall use four at
/// most, and any cell falls back towards three if an irregular spacing makes the gain too large.
Stencil stencil_for(const Mesh& mesh, int axis, std::int64_t cell, bool second) {
  const auto from_wall = static_cast<int>(std::min(cell, mesh.grid.cells[axis] - 1 - cell));
  const int most = std::max(std::min(mesh.grid.order + 1, 4), 2 * from_wall + 1);
  Stencil quadratic = polynomial_stencil(mesh, axis, cell, 3, second);
  for (int points = most; points > 3; --points) {
    Stencil wider = polynomial_stencil(mesh, axis, cell, points, second);
    if (wider.gain() <= (second ? 3 : 2) * quadratic.gain()) return wider;
  }
  return quadratic;
}

/// It weighs differences from the cell's own value, so that a constant gives exactly 0.
NodeId apply_stencil(Graph& graph, const Stencil& stencil, NodeId operand, int axis,
                     std::int64_t cell) {
  NodeId total = no_node;
  for (std::size_t j = 0; j < stencil.weights.size(); ++j) {
    const int offset = static_cast<int>(stencil.first - cell) + static_cast<int>(j);
    if (offset == 0) continue;
    const NodeId change = graph.operate(Op::subtract, graph.shift(operand, axis, offset), operand);
    const NodeId term = graph.operate(Op::multiply, change, graph.constant(stencil.weights[j]));
    total = total == no_node ? term : graph.operate(Op::add, total, term);
  }
  return total;
}

}  // namespace

bool bound(const Mesh& mesh, int axis) { return mesh.geometry.make_ghosts && !mesh.periodic(axis); }

NodeId derivative(Graph& graph, NodeId operand, int axis, bool second, NodeId central) {
  const Mesh& mesh = graph.mesh();
  const std::int64_t n = mesh.grid.cells[axis];
  const std::int64_t radius = mesh.grid.order / 2;
  NodeId one_sided = no_node;
  for (std::int64_t cell = 0; cell < n; ++cell) {
    if (cell == radius) cell = std::max(cell, n - radius);
    const NodeId own =
        apply_stencil(graph, stencil_for(mesh, axis, cell, second), operand, axis, cell);
    const NodeId here =
        graph.operate(Op::equal, graph.cell_index(axis), graph.constant(static_cast<double>(cell)));
    one_sided = one_sided == no_node ? own : graph.operate(Op::select, here, own, one_sided);
  }
  if (n <= 2 * radius) return one_sided;
  return graph.operate(Op::select, graph.near_wall(axis, radius, n - radius), one_sided, central);
}

NodeId shift(Graph& graph, NodeId operand, int axis, int cells, std::int64_t points) {
  const NodeId through = graph.near_wall(axis, -cells, points - cells);
  return graph.operate(Op::select, through, graph.constant(not_a_number()),
                       graph.shift(operand, axis, cells));
}

}  // namespace onepass::detail::walls
