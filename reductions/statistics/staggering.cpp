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
Quantity interpolate(Quantity lower, Quantity upper, int axis) {
  if (lower.graph->mesh().midway(axis)) return (lower + upper) * 0.5;
  const Quantity share = geometry::metric(*lower.graph, axis, Metric::upper_share);
  return lower * (1.0 - share) + upper * share;
}

void move_to(Graph& graph, Sited& value, int axis, Site site) {
  const Site from = std::exchange(value.sites[axis], site);
  const Quantity own(graph, value.node);
  if (from == Site::any && site == Site::face && (own->axes >> axis & 1U) != 0) {
    const NodeId centre = geometry::position(graph, axis);
    value.node = graph.substitute(own, centre, geometry::lower_face(graph, axis));
  }
  if (from == Site::face && site == Site::centre)
    value.node = interpolate(own, shifted(own, axis, 1), axis);
}

bool is_logical(Op op) {
  return op == Op::less || op == Op::less_equal || op == Op::equal || op == Op::not_equal ||
         op == Op::both || op == Op::either || op == Op::fails;
}

}  // namespace

Sited centre(Graph& graph, Sited value) { return centre_along(graph, value, ~0U); }

Sited centre_along(Graph& graph, Sited value, unsigned axes) {
  for (int axis = 0; axis < 3 && value.node != no_node; ++axis) {
    if ((axes >> axis & 1U) != 0) move_to(graph, value, axis, Site::centre);
  }
  return value;
}

std::vector<Face> faces_of(Graph& graph, const Sited& value) {
  std::vector<Face> faces{{{graph, value.node}, 0}};
  for (int axis = 0; axis < 3; ++axis) {
    if (value.sites[axis] != Site::face) continue;
    for (const Face& lower : std::vector(faces))
      faces.push_back({shifted(lower.value, axis, 1), lower.upper | 1U << axis});
  }
  return faces;
}

NodeId centre_of(Graph& graph, const Sited& value,
                 const std::function<Quantity(Quantity)>& function) {
  std::vector<Quantity> values;
  for (const Face& face : faces_of(graph, value)) values.push_back(function(face.value));
  for (int axis = 0; axis < 3; ++axis) {
    if (value.sites[axis] != Site::face) continue;
    for (std::size_t i = 0; i < values.size() / 2; ++i)
      values[i] = interpolate(values[2 * i], values[2 * i + 1], axis);
    values.erase(values.begin() + std::ssize(values) / 2, values.end());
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

NodeId least_on_faces(Graph& graph, const Sited& value) {
  Quantity least(graph, value.node);
  for (int axis = 0; axis < 3; ++axis) {
    if (value.sites[axis] == Site::face)
      least = operate(Op::minimum, least, shifted(least, axis, 1));
  }
  return least;
}

Sited derivative(Graph& graph, Sited value, int axis) {
  const Quantity own(graph, value.node);
  if (std::exchange(value.sites[axis], Site::centre) != Site::face)
    return {geometry::derivative(own, axis, false), value.sites};
  return {(shifted(own, axis, 1) - own) / geometry::width(graph, axis), value.sites};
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
  return {geometry::shift({graph, value.node}, axis, whole, on_faces), value.sites};
}

}  // namespace onepass::detail::staggering
