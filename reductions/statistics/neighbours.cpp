// Shifts and derivatives: the parts of geometry.hpp that read a cell's neighbours.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>

#include "onepass/error.hpp"
#include "reductions/graph/program.hpp"
#include "reductions/statistics/geometry.hpp"

namespace onepass::detail::geometry {
namespace {

void expect_periodicity(const Mesh& mesh, int axis) {
  if (mesh.says_periodic()) return;
  throw InputError(
      fmt::format("it reads past the edge of the grid along {}, and nothing says whether that axis "
                  "is periodic; "
                  "give periodic as true where the grid wraps around, and as false where it ends",
                  "xyz"[axis]));
}

/// Whether a value's neighbours along an axis need those of an array that the service keeps.
bool reads_kept_field(const Graph& graph, NodeId value, int axis) {
  if (!graph.is_kept(graph.first_kept_field)) return false;
  const auto varies = [&](NodeId id) { return (graph[id].axes >> axis & 1U) != 0; };
  return std::ranges::any_of(graph.closure({value}, true, varies), [&](NodeId id) {
    return graph[id].form == Form::field && graph.is_kept(graph[id].field);
  });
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
    const std::vector<NodeId> parts = graph.closure({lookup}, true);
    if (std::ranges::any_of(parts, [&](NodeId id) { return graph[id].of_rows; })) {
      if (!graph.mesh().wraps(axis))
        throw InputError("a profile of a set has no planes beyond the edge of the grid to read");
      lookups[lookup] = lookup;
      continue;
    }
    for (const NodeId id : parts) {
      for (const NodeId key : Keys(graph[id].keys)) {
        if (graph.axis_of(key) == axis) keys[key] = graph.plane(axis, graph[key].margin + planes);
      }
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
  Quantity period = constant(graph, static_cast<double>(graph.grid().cells[axis]));
  if (graph.mesh().refined(axis)) period = period * metric(graph, axis, Metric::ratio);
  const Quantity index(graph, graph.cell_index(axis));
  const NodeId wrapped = index - operate(Op::floor, index / period) * period;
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

/// The central difference of the grid's order, for cells of equal spacing.
Quantity difference(Quantity centre, int axis, bool second, double spacing) {
  const Differences weights = central_differences(centre.graph->grid().order);
  const auto term = [&](int m) {
    const Quantity ahead = shifted(centre, axis, m + 1);
    const Quantity behind = shifted(centre, axis, -m - 1);
    if (!second) return (ahead - behind) * (weights.first[m] / spacing);
    return ((ahead - centre) + (behind - centre)) * (weights.second[m] / (spacing * spacing));
  };
  Quantity total = term(0);
  for (int m = 1; m < weights.radius; ++m) total = total + term(m);
  return total;
}

Quantity central_difference(Quantity centre, int axis, bool second) {
  Graph& graph = *centre.graph;
  if (graph.mesh().uniform(axis))
    return difference(centre, axis, second, graph.grid().spacing(axis));
  const Quantity first = difference(centre, axis, false, 1);
  const Quantity inverse = metric(graph, axis, Metric::inverse_slope);
  if (!second) return first * inverse;
  const Quantity bent = first * metric(graph, axis, Metric::bend);
  return (difference(centre, axis, true, 1) - bent) * (inverse * inverse);
}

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

/// The derivative in a cell near a wall, from the cells inside the domain. It weighs differences
/// from the cell's own value, so that a constant gives exactly 0.
Quantity one_sided_difference(Quantity operand, int axis, std::int64_t cell, bool second) {
  const Stencil stencil = stencil_for(operand.graph->mesh(), axis, cell, second);
  std::optional<Quantity> total;
  for (std::size_t j = 0; j < stencil.weights.size(); ++j) {
    const int offset = static_cast<int>(stencil.first - cell) + static_cast<int>(j);
    if (offset == 0) continue;
    const Quantity term = (shifted(operand, axis, offset) - operand) * stencil.weights[j];
    total = total ? *total + term : term;
  }
  return *total;
}

}  // namespace

bool ends_at_walls(const Graph& graph, NodeId value, int axis) {
  const Mesh& mesh = graph.mesh();
  return !mesh.periodic(axis) &&
         (mesh.geometry.make_ghosts || reads_kept_field(graph, value, axis));
}

Quantity for_neighbours(Graph& graph, NodeId operand, int axis, int reach) {
  const Mesh& mesh = graph.mesh();
  const bool is_kept = reads_kept_field(graph, operand, axis);
  if (is_kept && (mesh.refined() || mesh.grid.partial)) {
    throw InputError(
        "on a grid that is refined or partial, a time function of a field has no ghost cells, so "
        "it "
        "cannot be shifted, differentiated or interpolated; put the time function outside, as in "
        "time_mean(ddx(u))");
  }
  if (is_kept || mesh.geometry.make_ghosts || mesh.stretched(axis) || !mesh.midway(axis))
    expect_periodicity(mesh, axis);
  operand = graph.in_cells(operand);
  if (!ends_at_walls(graph, operand, axis))
    operand = with_ghost_planes(graph, operand, axis, reach);
  return {graph, mesh.periodic(axis) ? with_wrapped_index(graph, operand, axis) : operand};
}

Quantity wrapped(Quantity value) {
  Graph& graph = *value.graph;
  for (int axis = 0; axis < 3; ++axis) {
    if (!graph.mesh().says_periodic() || !graph.mesh().periodic(axis) || !value->per_cell) continue;
    const double lower = graph.grid().lower[axis];
    const double length = graph.grid().upper[axis] - lower;
    const Quantity x = position(graph, axis);
    value.id = graph.substitute(value, x, x - operate(Op::floor, (x - lower) / length) * length);
    value.id = with_wrapped_index(graph, value, axis);
  }
  return value;
}

Quantity shift(Quantity operand, int axis, int cells, bool on_faces) {
  Graph& graph = *operand.graph;
  if (cells == 0 || (operand->axes >> axis & 1U) == 0) return operand;
  operand = for_neighbours(graph, operand, axis, std::abs(cells));
  if (!ends_at_walls(graph, operand, axis)) return shifted(operand, axis, cells);
  const std::int64_t points = graph.grid().cells[axis] + (on_faces ? 1 : 0);
  const Quantity through_wall(graph, graph.near_wall(axis, -cells, points - cells));
  return select(through_wall, not_a_number(), shifted(operand, axis, cells));
}

Quantity derivative(Quantity operand, int axis, bool second) {
  Graph& graph = *operand.graph;
  const std::int64_t n = graph.grid().cells[axis];
  const int radius = graph.grid().order / 2;
  const bool varies = operand->per_cell || operand->over_time || (operand->axes >> axis & 1U) != 0;
  if ((n == 1 && !graph.mesh().refined(axis)) || !varies) return constant(graph, 0);
  operand = for_neighbours(graph, operand, axis, radius);
  const Quantity central = central_difference(operand, axis, second);
  if (!ends_at_walls(graph, operand, axis)) return central;
  // Each cell in which the central difference does not fit has a formula of its own.
  const Quantity index(graph, graph.cell_index(axis));
  Quantity one_sided = one_sided_difference(operand, axis, 0, second);
  for (std::int64_t cell = 1; cell < n; ++cell) {
    if (cell == radius) cell = std::max(cell, n - radius);
    const Quantity own = one_sided_difference(operand, axis, cell, second);
    one_sided = select(index == static_cast<double>(cell), own, one_sided);
  }
  if (n <= 2 * radius) return one_sided;
  return select({graph, graph.near_wall(axis, radius, n - radius)}, one_sided, central);
}

}  // namespace onepass::detail::geometry
