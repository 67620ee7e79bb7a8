#include "reductions/compiler/statistics.hpp"

#include <utility>

#include "reductions/compiler/geometry.hpp"

namespace onepass::detail::statistics {
namespace {

Over with(Over over, NodeId value) {
  over.value = value;
  return over;
}

Over negated(Graph& graph, const Over& over) {
  return with(over, graph.operate(Op::negate, over.value));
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

/// Moments about the rounded mean, which take a second pass: raw powers, even summed exactly to 79
/// bits, cannot resolve 1e12 +- 1. The callers remove what the rounding of the mean left over.
class Moments {
 public:
  Moments(Graph& graph, const Over& over)
      : graph_(graph),
        over_(over),
        deviation_(graph.operate(Op::subtract, over.value, mean(graph, over))) {}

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
    return mean(graph_, with(over_, graph_.operate(Op::power, deviation_, graph_.constant(power))));
  }

  Graph& graph_;
  Over over_;
  NodeId deviation_;
};

}  // namespace

/// They are counted only if the grid does not tell.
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

NodeId mean(Graph& graph, const Over& over) {
  NodeId weight = over.weight;
  if (!geometry::equal_volumes(graph, over.keys)) {
    const NodeId volume = geometry::volume(graph);
    weight = weight == no_node ? volume : graph.operate(Op::multiply, volume, weight);
  }
  if (weight == no_node) return sum_over(graph, over, selected_cells(graph, over));
  const NodeId total = sum(graph, with(over, graph.operate(Op::multiply, weight, over.value)));
  const bool of_domain = over.weight == no_node && over.where == no_node && over.keys == no_keys &&
                         over.region == Region{} && graph.own_volume == no_node &&
                         !graph.grid().partial;
  return graph.operate(
      Op::divide, total,
      of_domain ? graph.constant(graph.mesh().total_volume()) : sum(graph, with(over, weight)));
}

NodeId rms(Graph& graph, const Over& over) {
  const NodeId square = graph.operate(Op::multiply, over.value, over.value);
  return graph.operate(Op::sqrt, mean(graph, with(over, square)));
}

NodeId min(Graph& graph, const Over& over) {
  const NodeId value = selected(graph, over, infinity());
  const NodeId least = reduce(graph, Accumulator::Least, value, over, graph.constant(1));
  const NodeId cells = selected_cells(graph, over);
  if (graph[cells].form == Form::constant && graph[cells].value > 0) return least;
  return graph.operate(Op::select, cells, least, graph.constant(not_a_number()));
}

NodeId max(Graph& graph, const Over& over) {
  return graph.operate(Op::negate, min(graph, negated(graph, over)));
}

NodeId count(Graph& graph, const Over& over) {
  const NodeId value = selected(graph, over, 0);
  return reduce(graph, Accumulator::Count, value, over, graph.constant(1));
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
  const Reduction least{Accumulator::LeastCell, over.value, over.where, no_keys, over.region};
  return {graph.result(least, graph.constant(0)), graph.result(least, graph.constant(1))};
}

Extreme argmax(Graph& graph, const Over& over) {
  const Extreme least = argmin(graph, negated(graph, over));
  return {graph.operate(Op::negate, least.value), least.cell};
}

NodeId probe(Graph& graph, Over over, const Point3& point) {
  const auto [region, mask] = geometry::cell_at(graph, point);
  over.region = region;
  if (mask != no_node)
    over.where = over.where == no_node ? mask : graph.operate(Op::both, mask, over.where);
  return argmin(graph, over).value;
}

NodeId slice(Graph& graph, Over over, const std::array<std::optional<double>, 3>& position) {
  for (int axis = 2; axis >= 0; --axis) {
    if (const std::optional<double> coordinate = position[axis]) {
      over.region.first[axis] = graph.mesh().locate(axis, *coordinate).first;
      over.region.end[axis] = over.region.first[axis] + 1;
    } else {
      over.keys.add(graph.plane(axis));
    }
  }
  // The least of one value is that value, in a seventh of a sum's words.
  return graph.mesh().refined() ? mean(graph, over) : min(graph, over);
}

}  // namespace onepass::detail::statistics
