#include "reductions/statistics/shells.hpp"

#include <fmt/core.h>

#include <bit>
#include <numbers>
#include <utility>

#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/statistics/geometry.hpp"

namespace onepass::detail::statistics {
namespace {

bool has_axis(unsigned axes, int axis) { return (axes >> axis & 1U) != 0; }

double length_of(const Grid& grid, int axis) { return grid.upper[axis] - grid.lower[axis]; }

/// Drops the axes of one cell, and throws InputError unless the others can be transformed.
unsigned axes_to_transform(const Mesh& mesh, unsigned axes) {
  const Geometry& geometry = mesh.geometry;
  if (mesh.refined()) throw InputError("it needs a grid without refinement");
  if (!geometry.volume.empty()) throw InputError("it needs a grid without a volume of its own");
  if (mesh.grid.partial) throw InputError("it needs the whole grid, and this one is partial");
  for (int axis = 0; axis < 3; ++axis) {
    if (mesh.grid.cells[axis] == 1) axes &= ~(1U << axis);
    if (has_axis(axes, axis) && mesh.curved(axis)) {
      throw InputError(fmt::format(
          "the cells along {} differ in volume; name the periodic angle with along=", "xyz"[axis]));
    }
    if (!has_axis(axes, axis) || (mesh.periodic(axis) && mesh.uniform(axis))) continue;
    throw InputError(
        fmt::format("{} is {}; name the periodic, uniform axes with along=", "xyz"[axis],
                    mesh.periodic(axis) ? "stretched" : "walled, not periodic"));
  }
  if (axes == 0) throw InputError("it has no axis with more than one cell to transform");
  if (geometry.coordinates != Coordinates::cartesian && !std::has_single_bit(axes))
    throw InputError("an angle and a length share no wavenumber; name one axis with along=");
  return axes;
}

/// The shell of a mode, from the size of its wavenumber along each axis, in multiples of that
/// axis's lowest.
NodeId shell_of(Graph& graph, const std::array<NodeId, 3>& numbers, double shortest) {
  NodeId squares = no_node;
  for (int axis = 0; axis < 3; ++axis) {
    if (numbers[axis] == no_node) continue;
    // A mode on the edge between two shells goes to the upper. With fewer than 30,000 shells, no
    // other mode is within this margin of an edge.
    const double unit = shortest / length_of(graph.grid(), axis) * (1 + 1e-10);
    const NodeId k = graph.operate(Op::multiply, numbers[axis], graph.constant(unit));
    const NodeId square = graph.operate(Op::multiply, k, k);
    squares = squares == no_node ? square : graph.operate(Op::add, squares, square);
  }
  return graph.operate(
      Op::floor, graph.operate(Op::add, graph.operate(Op::sqrt, squares), graph.constant(0.5)));
}

}  // namespace

Shells::Shells(Graph& graph, unsigned axes, const Keys& keys) : graph_(graph), keys_(keys) {
  for (const NodeId key : keys) kept_ |= 1U << graph.axis_of(key);
  if ((axes & kept_) != 0) throw InputError("an axis cannot be in both along= and by=");
  if (graph.mask != no_node) throw InputError("it needs a grid without a mask");
  axes_ = axes_to_transform(graph.mesh(), axes);
}

std::vector<NodeId> Shells::parts_of(const Sited& argument) const {
  std::vector<NodeId> parts{argument.node};
  for (int axis = 0; axis < 3; ++axis) {
    if (argument.sites[axis] != Site::face || transforms(axis)) continue;
    const NodeId upper = graph_.mesh().midway(axis) ? graph_.constant(0.5)
                                                    : graph_.metric(axis, Metric::upper_share);
    const NodeId lower = graph_.operate(Op::subtract, graph_.constant(1), upper);
    for (const NodeId part : std::exchange(parts, {})) {
      parts.push_back(graph_.operate(Op::multiply, part, graph_.operate(Op::sqrt, lower)));
      parts.push_back(graph_.operate(Op::multiply, graph_.shift(part, axis, 1),
                                     graph_.operate(Op::sqrt, upper)));
    }
  }
  return parts;
}

Quantity Shells::power(std::span<const Sited> arguments) const {
  ModeAxes mode_axes{.transformed = axes_};
  for (int axis = 0; axis < 3; ++axis) {
    if (!has_axis(axes_ | kept_, axis) && graph_.grid().cells[axis] > 1 && graph_.mesh().even(axis))
      mode_axes.summed |= 1U << axis;
  }
  NodeId total = no_node;
  for (const Sited& argument : arguments) {
    for (const NodeId part : parts_of(argument)) total = graph_.power(part, mode_axes, total);
  }
  return {graph_, total};
}

Mode Shells::mode(NodeId argument) const {
  const NodeId real = graph_.power(argument, {axes_}, no_node, ModePart::real);
  return {{graph_, real}, {graph_, graph_.power(real, {axes_}, no_node, ModePart::imaginary)}};
}

Quantity Shells::sum(Quantity value, NodeId source, bool one_sided) const {
  Graph& graph = graph_;
  const Mesh& mesh = graph.mesh();
  const Grid& grid = graph.grid();
  Keys keys = keys_;
  std::array<NodeId, 3> numbers{no_node, no_node, no_node};
  std::array<NodeId, 3> highest = numbers;
  double shortest = infinity();
  double divisor = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const auto n = static_cast<double>(grid.cells[axis]);
    if (transforms(axis)) {
      const NodeId index = graph.cell_index(axis);
      const NodeId mirror = graph.operate(Op::subtract, graph.constant(n), index);
      numbers[axis] = graph.operate(Op::minimum, index, mirror);
      highest[axis] = graph.constant(std::floor(n / 2));
      shortest = std::min(shortest, length_of(grid, axis));
      divisor *= n * n;
      if (!one_sided || axis != std::countr_zero(axes_)) continue;
      // Most modes stand for their conjugates too.
      const NodeId paired = graph.operate(Op::both, index, graph.operate(Op::less, index, mirror));
      value = value * (Quantity(graph, paired) + 1.0);
    } else if (!has_axis(kept_, axis)) {
      if (!mesh.even(axis)) value = value * geometry::metric(graph, axis, Metric::volume);
      divisor *= mesh.even(axis) ? n : mesh.total_volume(axis);
    }
  }
  const double shells = graph[shell_of(graph, highest, shortest)].constant + 1;
  if (shells > max_shells)
    throw InputError(fmt::format("it would have more than {} shells", max_shells));
  // With one transformed axis, the shell is the index along it, so a sum can be keyed like a
  // profile or a map, and need not be scattered. A third key would leave a thread no axis to move
  // along.
  const bool by_index = std::has_single_bit(axes_) && keys.size() < 2;
  const NodeId shell =
      by_index ? graph.cell_index(std::countr_zero(axes_)) : shell_of(graph, numbers, shortest);
  keys.add(graph.slot(shell, static_cast<int>(shells), SlotKind::wavenumbers,
                      2 * std::numbers::pi / shortest));
  const NodeId sums =
      graph.result({.value = value, .keys = keys, .power = source}, graph.constant(1));
  return Quantity(graph, sums) / divisor;
}

}  // namespace onepass::detail::statistics
