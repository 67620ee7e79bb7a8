#include "reductions/statistics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "onepass/error.hpp"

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

Accumulator gathering(Gather gather, NodeId value, const Over& over) {
  return {.gather = gather, .value = value, .axis = over.axis, .length = over.length};
}

Accumulator sum_of(Graph& graph, const Over& over) {
  return gathering(Gather::sum, selected(graph, over, 0), over);
}

NodeId selected_cells(Graph& graph, const Over& over) {
  if (over.where != no_node) return graph.result(gathering(Gather::count, over.where, over));
  if (over.length >= 0) return graph.constant(static_cast<double>(over.length));
  return graph.result(gathering(Gather::cells, no_node, over));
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

/// NumPy's linspace or geomspace.
std::vector<double> edges_of(int bins, double lowest, double highest, bool logarithmic) {
  const double start = logarithmic ? std::log10(lowest) : lowest;
  const double step = ((logarithmic ? std::log10(highest) : highest) - start) / bins;
  std::vector<double> edges(static_cast<std::size_t>(bins) + 1);
  for (int i = 1; i < bins; ++i) {
    const double edge = i * step + start;
    edges[i] = logarithmic ? std::pow(10.0, edge) : edge;
  }
  edges.front() = lowest;
  edges.back() = highest;
  return edges;
}

}  // namespace

NodeId sum(Graph& graph, const Over& over) { return graph.result(sum_of(graph, over)); }

NodeId integral(Graph& graph, const Over& over) {
  const Grid& grid = graph.grid();
  const NodeId volume = graph.constant(grid.spacing(0) * grid.spacing(1) * grid.spacing(2));
  return graph.operate(Op::multiply, sum(graph, over), volume);
}

NodeId mean(Graph& graph, const Over& over) {
  if (over.weight == no_node) {
    const NodeId cells = selected_cells(graph, over);
    return graph.average(sum_of(graph, over), cells);
  }
  const NodeId total = sum(graph, with(over, graph.operate(Op::multiply, over.weight, over.value)));
  return graph.operate(Op::divide, total, sum(graph, with(over, over.weight)));
}

NodeId rms(Graph& graph, const Over& over) {
  const NodeId square = graph.operate(Op::multiply, over.value, over.value);
  return graph.operate(Op::sqrt, mean(graph, with(over, square)));
}

NodeId min(Graph& graph, const Over& over) {
  const NodeId least =
      graph.result(gathering(Gather::least, selected(graph, over, infinity()), over));
  const NodeId cells = selected_cells(graph, over);
  return graph.operate(Op::select, cells, least, graph.constant(not_a_number()));
}

NodeId max(Graph& graph, const Over& over) {
  return graph.operate(Op::negate, min(graph, negated(graph, over)));
}

NodeId count(Graph& graph, const Over& over) {
  return graph.result(gathering(Gather::count, selected(graph, over, 0), over));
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
  const Accumulator least{
      .gather = Gather::least_cell, .value = over.value, .mask = over.where, .length = over.length};
  return {graph.result(least), graph.location(least)};
}

Extreme argmax(Graph& graph, const Over& over) {
  const Extreme least = argmin(graph, negated(graph, over));
  return {graph.operate(Op::negate, least.value), least.cell};
}

NodeId histogram(Graph& graph, const Over& over, int bins, double lowest, double highest,
                 bool logarithmic) {
  if (!(lowest < highest) || !std::isfinite(highest - lowest)) {
    throw InputError(fmt::format("min ({}) must be finite and below max ({})", lowest, highest));
  }
  if (logarithmic && lowest <= 0) throw InputError("log=true needs min above 0");
  Histogram made{.binning = {bins, logarithmic, lowest, highest},
                 .edges = edges_of(bins, lowest, highest, logarithmic)};
  Binning& binning = made.binning;
  binning.start = logarithmic ? std::log(lowest) : lowest;
  binning.scale = bins / ((logarithmic ? std::log(highest) : highest) - binning.start);
  if (std::ranges::adjacent_find(made.edges, std::greater_equal{}) != made.edges.end() ||
      !std::isfinite(binning.scale)) {
    throw InputError(fmt::format("{} bins do not fit between {} and {}", bins, lowest, highest));
  }
  // The estimate never falls as the value rises, so it errs no more between edges than on them.
  // A logarithm of up to 745 may also differ by a few ulps between back ends.
  double error = 0;
  for (int i = 0; i <= bins; ++i) {
    error = std::max(error, std::abs(binning.estimate(made.edges[i]) - i));
  }
  binning.trusted = 0.5 - error - 1e-9 - (logarithmic ? 1e-12 * binning.scale : 0);
  return graph.result({.gather = Gather::histogram,
                       .value = over.value,
                       .mask = over.where,
                       .histogram = graph.add_histogram(std::move(made))});
}

NodeId probe(Graph& graph, const Over& over, const Point3& point) {
  const Grid& grid = graph.grid();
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
  return graph.result(
      {.gather = Gather::least_cell, .value = over.value, .mask = over.where, .only_cell = cell});
}

}  // namespace onepass::detail::statistics
