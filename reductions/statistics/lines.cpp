// Searches and sums along one dimension of a result. Coordinates rise along it, so the first entry
// that meets a condition is the one with the least coordinate.

#include <bit>

#include "reductions/statistics/keyed_results.hpp"

namespace onepass::detail::statistics {
namespace {

/// The lines of a result's entries along one of its keys.
struct Lines {
  Lines(Quantity of, unsigned bit)
      : graph(*of.graph), result(of), which(bit), key(of->keys[std::countr_zero(bit)]) {}

  /// For each entry of the result, a metric of that entry or of a later one.
  [[nodiscard]] Quantity listed(Metric metric, int offset = 0) const {
    return {graph, graph.spread(graph.listed(key, metric, offset), result)};
  }
  [[nodiscard]] double last() const { return static_cast<double>(graph.entries(key).count - 1); }
  [[nodiscard]] Quantity least(Quantity values) const {
    return collapse(Accumulator::Least, values, which);
  }
  /// The least of the coordinates where a condition holds, or NaN.
  [[nodiscard]] Quantity first(Quantity condition, Quantity coordinates) const {
    const Quantity found = least(select(condition, coordinates, infinity()));
    return select(found == infinity(), not_a_number(), found);
  }
  /// The value at one index of each line.
  [[nodiscard]] Quantity at(Quantity index, Quantity values) const {
    return least(select(listed(Metric::plane) == index, values, infinity()));
  }

  Graph& graph;
  Quantity result;
  unsigned which;
  NodeId key;
};

}  // namespace

Quantity cumsum(Quantity result, unsigned which) {
  return {*result.graph, result.graph->running_sum(result, which)};
}

Quantity idxmin(Quantity result, unsigned which) {
  const Lines lines(result, which);
  const Quantity least = lines.least(select(operate(Op::nan, result), infinity(), result));
  return lines.first(result == least, lines.listed(Metric::centre));
}

Quantity idxmax(Quantity result, unsigned which) { return idxmin(-result, which); }

Quantity interp(Quantity result, unsigned which, Quantity position) {
  const Lines lines(result, which);
  const Quantity coordinates = lines.listed(Metric::centre);
  const Quantity passed = collapse(Accumulator::Sum, coordinates <= position, which);
  const Quantity lower = operate(Op::maximum, passed - 1.0, 0.0);
  const Quantity upper = operate(Op::minimum, passed, lines.last());
  const Quantity x0 = lines.at(lower, coordinates);
  const Quantity y0 = lines.at(lower, result);
  const Quantity slope = (lines.at(upper, result) - y0) / (lines.at(upper, coordinates) - x0);
  const Quantity value = select(lower == upper || position == x0, y0, slope * (position - x0) + y0);
  return select(operate(Op::nan, position), position, value);
}

Quantity crossing(Quantity result, unsigned which, Quantity level) {
  const Lines lines(result, which);
  const Quantity next(lines.graph, lines.graph.moved(result, which, 1, lines.key));
  const Quantity passes = (result < level && level <= next) || (result > level && level >= next);
  const Quantity x0 = lines.listed(Metric::centre);
  const Quantity x1 = lines.listed(Metric::centre, 1);
  const Quantity between = x0 + (level - result) / (next - result) * (x1 - x0);
  const Quantity is_there = result == level;
  return lines.first(is_there || (passes && lines.listed(Metric::plane) < lines.last()),
                     select(is_there, x0, select(next == level, x1, between)));
}

}  // namespace onepass::detail::statistics
