#include "reductions/statistics/statistics.hpp"

#include <utility>

#include "reductions/graph/missing.hpp"
#include "reductions/statistics/geometry.hpp"

namespace onepass::detail::statistics {
namespace {

Over with(Over over, NodeId value) {
  over.value = value;
  over.on_faces = {};
  return over;
}

Sited where_it_lies(const Over& over) {
  return over.on_faces.node == no_node ? Sited{over.value, at_centres} : over.on_faces;
}

Over negated(Graph& graph, const Over& over) {
  Over made = over;
  made.value = graph.operate(Op::negate, over.value);
  if (over.on_faces.node != no_node)
    made.on_faces.node = graph.operate(Op::negate, over.on_faces.node);
  return made;
}

/// The value in selected cells, and `otherwise` in the rest.
NodeId selected(Graph& graph, const Over& over, double otherwise) {
  if (over.where == no_node) return over.value;
  return graph.operate(Op::select, over.where, over.value, graph.constant(otherwise));
}

NodeId reduce(Graph& graph, Accumulator kind, NodeId value, const Over& over, NodeId argument) {
  return graph.result({kind, value, no_node, over.keys, over.region}, argument);
}

NodeId sum_over(Graph& graph, const Over& over, NodeId divisor) {
  return reduce(graph, Accumulator::Sum, selected(graph, over, 0), over, divisor);
}

/// Central moments. They are taken about the mean in a second pass, because sums of raw powers
/// cannot resolve 1e12 +- 1, even with 79 bits. The mean is itself rounded, and central() corrects
/// for that.
class Moments {
 public:
  Moments(Graph& graph, const Over& over) : graph_(graph), over_(over), mean_(mean(graph, over)) {}

  /// The central moment, by the binomial expansion in the leftover mean, in Horner's form.
  NodeId central(int order) {
    const NodeId shift = graph_.operate(Op::negate, about_rounded_mean(1));
    const NodeId shift_squared = graph_.operate(Op::multiply, shift, shift);
    NodeId total = graph_.operate(Op::multiply, shift_squared, graph_.constant(1 - order));
    int binomial = order;
    for (int power = 2; power <= order; ++power) {
      binomial = binomial * (order - power + 1) / power;
      const NodeId moment = about_rounded_mean(power);
      const NodeId term = graph_.operate(Op::multiply, moment, graph_.constant(binomial));
      if (power > 2) total = graph_.operate(Op::multiply, total, shift);
      total = graph_.operate(Op::add, total, term);
    }
    return total;
  }

  NodeId standardised(int order) {
    const NodeId moment = central(order);
    const NodeId second = variance(graph_, over_);
    const NodeId factor = order == 3 ? graph_.operate(Op::sqrt, second) : second;
    return graph_.operate(Op::divide, moment, graph_.operate(Op::multiply, second, factor));
  }

 private:
  NodeId about_rounded_mean(int power) {
    const auto raised = [&](NodeId value) {
      const NodeId deviation = graph_.operate(Op::subtract, value, mean_);
      return graph_.operate(Op::power, deviation, graph_.constant(power));
    };
    return mean(graph_, with(over_, staggering::centre_of(graph_, where_it_lies(over_), raised)));
  }

  Graph& graph_;
  Over over_;
  NodeId mean_;
};

}  // namespace

Over without_missing(Graph& graph, Over over) {
  if (!graph.has_fill_values) return over;
  std::vector<NodeId> read{over.value, over.where, over.weight, graph.own_volume};
  read.insert(read.end(), over.keys.begin(), over.keys.end());
  for (const NodeId id : read) {
    if (id != no_node && graph[id].per_cell)
      over.where = both(graph, over.where, has_value(graph, id));
  }
  return over;
}

/// This is a constant if the grid tells, and otherwise a count.
NodeId selected_cells(Graph& graph, const Over& over) {
  Box cells = over.region.part_of({{}, graph.grid().cells});
  bool known = over.where == no_node && !graph.grid().partial && !graph.mesh().refined();
  for (const NodeId key : over.keys) {
    const int axis = graph.axis_of(key);
    known &= axis != no_axis && std::exchange(cells.cells[axis], 1) == graph.grid().cells[axis];
  }
  if (known) return graph.constant(static_cast<double>(cells.size()));
  const NodeId one = graph.constant(1);
  return reduce(graph, Accumulator::Count, over.where == no_node ? one : over.where, over, one);
}

NodeId sum(Graph& graph, const Over& over) { return sum_over(graph, over, graph.constant(1)); }

NodeId integral(Graph& graph, const Over& over) {
  const NodeId volume = geometry::volume(graph);
  if (!graph[volume].per_cell) return graph.operate(Op::multiply, sum(graph, over), volume);
  return sum(graph, with(over, graph.operate(Op::multiply, volume, over.value)));
}

NodeId weight_of_cell(Graph& graph, const Over& over) {
  if (geometry::equal_volumes(graph, over.keys)) return over.weight;
  const NodeId volume = geometry::volume(graph);
  return over.weight == no_node ? volume : graph.operate(Op::multiply, volume, over.weight);
}

NodeId mean(Graph& graph, const Over& over) {
  const NodeId weight = weight_of_cell(graph, over);
  if (weight == no_node) {
    const NodeId cells = selected_cells(graph, over);
    return unless_empty(graph, sum_over(graph, over, cells), cells);
  }
  const NodeId total = sum(graph, with(over, graph.operate(Op::multiply, weight, over.value)));
  const bool of_domain = over.weight == no_node && over.where == no_node && over.keys == no_keys &&
                         over.region == Region{} && graph.own_volume == no_node &&
                         !graph.grid().partial;
  const NodeId weights =
      of_domain ? graph.constant(graph.mesh().total_volume()) : sum(graph, with(over, weight));
  return unless_empty(graph, graph.operate(Op::divide, total, weights), weights);
}

NodeId rms(Graph& graph, const Over& over) {
  Sited square = where_it_lies(over);
  square.node = graph.operate(Op::multiply, square.node, square.node);
  return graph.operate(Op::sqrt, mean(graph, with(over, staggering::centre(graph, square).node)));
}

NodeId min(Graph& graph, const Over& over) {
  const NodeId in_cell = staggering::over_faces(graph, Op::minimum, where_it_lies(over));
  const NodeId value = selected(graph, with(over, in_cell), infinity());
  const NodeId least = reduce(graph, Accumulator::Least, value, over, graph.constant(1));
  const NodeId cells = selected_cells(graph, over);
  if (graph[cells].form == Form::constant && graph[cells].constant > 0) return least;
  return unless_empty(
      graph, graph.operate(Op::select, cells, least, graph.constant(not_a_number())), cells);
}

NodeId max(Graph& graph, const Over& over) {
  return graph.operate(Op::negate, min(graph, negated(graph, over)));
}

NodeId count(Graph& graph, const Over& over) {
  const NodeId value = selected(graph, over, 0);
  return reduce(graph, Accumulator::Count, value, over, graph.constant(1));
}

NodeId whole_sum(Graph& graph, const Over& over) {
  return reduce(graph, Accumulator::WholeSum, selected(graph, over, 0), over, graph.constant(1));
}

NodeId any(Graph& graph, const Over& over) {
  const NodeId zero = graph.constant(0);
  return graph.operate(Op::less, zero, count(graph, over));
}

NodeId all(Graph& graph, const Over& over) {
  return graph.operate(Op::fails, count(graph, with(over, graph.operate(Op::fails, over.value))));
}

NodeId variance(Graph& graph, const Over& over) {
  const NodeId zero = graph.constant(0);
  return graph.operate(Op::maximum, Moments(graph, over).central(2), zero);
}

NodeId stddev(Graph& graph, const Over& over) {
  return graph.operate(Op::sqrt, variance(graph, over));
}

NodeId skewness(Graph& graph, const Over& over) { return Moments(graph, over).standardised(3); }

NodeId kurtosis(Graph& graph, const Over& over) { return Moments(graph, over).standardised(4); }

Extreme argmin(Graph& graph, const Over& over) {
  const auto least_of = [&](NodeId value) -> Extreme {
    const Reduction least{Accumulator::LeastCell, value, over.where, no_keys, over.region};
    return {graph.result(least, graph.constant(0)), graph.result(least, graph.constant(1))};
  };
  const Sited value = where_it_lies(over);
  Extreme found = least_of(staggering::over_faces(graph, Op::minimum, value));
  if (over.where != no_node || graph.grid().partial)
    unless_empty(graph, found.value, graph.operate(Op::add, found.cell, graph.constant(1)));
  // The extreme lies on the first of its cell's faces that, searched alone, gives the same answer.
  const std::vector<staggering::Face> faces = staggering::faces_of(graph, value);
  if (faces.size() > 1) found.upper_faces = graph.constant(faces.back().upper);
  for (auto face = faces.rbegin() + 1; face != faces.rend(); ++face) {
    const Extreme alone = least_of(face->value);
    const NodeId same_value =
        graph.operate(Op::either, graph.operate(Op::equal, alone.value, found.value),
                      graph.operate(Op::nan, alone.value));
    const NodeId same = both(graph, same_value, graph.operate(Op::equal, alone.cell, found.cell));
    found.upper_faces =
        graph.operate(Op::select, same, graph.constant(face->upper), found.upper_faces);
  }
  return found;
}

Extreme argmax(Graph& graph, const Over& over) {
  Extreme found = argmin(graph, negated(graph, over));
  found.value = graph.operate(Op::negate, found.value);
  return found;
}

namespace {

/// Narrows a reduction to the cells that hold a coordinate along one axis, and to their centres.
Over holding(Graph& graph, Over over, int axis, double coordinate) {
  const auto [cell, mask] = geometry::cell_at(graph, axis, coordinate);
  over.region.first[axis] = cell;
  over.region.end[axis] = cell + 1;
  over.where = both(graph, mask, over.where);
  return with(over, over.value);
}

}  // namespace

NodeId probe(Graph& graph, Over over, const Point3& point) {
  for (int axis = 0; axis < 3; ++axis) over = holding(graph, over, axis, point[axis]);
  return argmin(graph, over).value;
}

NodeId slice(Graph& graph, Over over, const std::array<std::optional<double>, 3>& position) {
  NodeId thickness = graph.constant(1);
  for (int axis = 2; axis >= 0; --axis) {
    const std::optional<double> coordinate = position[axis];
    if (!coordinate) over.keys.add(graph.plane(axis));
    if (coordinate) over = holding(graph, over, axis, *coordinate);
    if (coordinate && graph.mesh().refined(axis))
      thickness = graph.operate(Op::multiply, thickness, graph.metric(axis, Metric::volume));
  }
  // Each entry has one cell, so its minimum is its value. That takes a seventh of a sum's memory.
  if (!graph.mesh().refined()) return min(graph, over);
  // Cells of different levels count by their area within the slice, whatever their thickness.
  if (graph[thickness].per_cell)
    over.weight = graph.operate(Op::divide, graph.constant(1), thickness);
  return mean(graph, over);
}

}  // namespace onepass::detail::statistics
