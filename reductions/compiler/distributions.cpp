// The statistics of how values are distributed: densities and quantiles.

#include "reductions/compiler/missing.hpp"
#include "reductions/compiler/statistics.hpp"

namespace onepass::detail::statistics {
namespace {

/// NumPy's rule, but an infinite neighbour, or a gap that overflows, gives no NaN.
NodeId between(Graph& graph, NodeId lower, NodeId upper, NodeId share) {
  const auto times = [&](NodeId a, NodeId b) { return graph.operate(Op::multiply, a, b); };
  const NodeId rest = graph.operate(Op::subtract, graph.constant(1), share);
  const NodeId gap = graph.operate(Op::subtract, upper, lower);
  const NodeId from_nearer =
      graph.operate(Op::select, graph.operate(Op::less, share, graph.constant(0.5)),
                    graph.operate(Op::add, lower, times(gap, share)),
                    graph.operate(Op::subtract, upper, times(gap, rest)));
  const NodeId weighted = graph.operate(Op::add, times(lower, rest), times(upper, share));
  const NodeId inside =
      graph.operate(Op::select, graph.operate(Op::finite, gap), from_nearer, weighted);
  return graph.operate(Op::select, share, inside, lower);
}

}  // namespace

NodeId density(Graph& graph, NodeId histogram, int binned) {
  const Keys keys = graph[histogram].keys;
  const int first = keys.size() - binned;
  NodeId scaled = histogram;
  for (int i = first; i < keys.size(); ++i) {
    scaled = graph.operate(Op::divide, scaled, graph.bin_widths(keys[i]));
  }
  const unsigned bins = ((1U << binned) - 1) << first;
  const NodeId total = graph.collapse(Accumulator::Sum, histogram, bins, graph.constant(1));
  return unless_empty(graph, graph.operate(Op::divide, scaled, total), total);
}

NodeId within_bins(Graph& graph, NodeId result) {
  for (const NodeId key : Keys(graph[result].keys)) {
    if (graph[key].form != Form::bin) continue;
    result =
        graph.operate(Op::select, graph.bin_widths(key), result, graph.constant(not_a_number()));
  }
  return result;
}

/// Each pass counts the next digit of the values that may still be the one, and keeps the digit
/// that holds its rank. The first pass is the same for every fraction.
NodeId quantile(Graph& graph, const Over& over, double fraction) {
  const NodeId zero = graph.constant(0);
  const NodeId one = graph.constant(1);
  const NodeId cells = selected_cells(graph, over);
  const NodeId last = graph.operate(Op::maximum, graph.operate(Op::subtract, cells, one), zero);
  const NodeId position = graph.operate(Op::multiply, last, graph.constant(fraction));
  NodeId rank = graph.operate(Op::floor, position);
  const NodeId share = graph.operate(Op::subtract, position, rank);

  const NodeId past_digits = graph.constant(digit_values);
  NodeId lowest = graph.constant(-infinity());
  NodeId upper = no_node;
  for (int bits_left = 64; bits_left > 0; bits_left -= digit_bits) {
    const NodeId place = graph.constant(std::max(bits_left - digit_bits, 0));
    const NodeId digit = graph.operate(Op::digit, over.value, lowest, place);
    const NodeId inside = graph.operate(Op::less, digit, past_digits);
    Over digits{.value = inside, .where = over.where, .keys = over.keys};
    digits.keys.add(graph.slot(digit, digit_values));
    const NodeId counts = count(graph, digits);
    if (bits_left <= digit_bits) {
      // The next value is among these counts too, or else the least beyond them.
      NodeId beyond = graph.operate(Op::both, graph.operate(Op::fails, inside),
                                    graph.operate(Op::less, lowest, over.value));
      if (over.where != no_node) beyond = graph.operate(Op::both, beyond, over.where);
      const NodeId candidate =
          graph.operate(Op::select, beyond, over.value, graph.constant(infinity()));
      const NodeId next = graph.search(counts, graph.operate(Op::add, rank, one), false);
      upper = graph.operate(Op::select, graph.operate(Op::less, next, past_digits),
                            graph.operate(Op::past_digit, next, lowest, place),
                            min(graph, {.value = candidate, .keys = over.keys}));
    }
    lowest = graph.operate(Op::past_digit, graph.search(counts, rank, false), lowest, place);
    rank = graph.search(counts, rank, true);
  }

  Over nans = over;
  nans.value = graph.operate(Op::nan, over.value);
  const NodeId exists =
      graph.operate(Op::both, cells, graph.operate(Op::fails, count(graph, nans)));
  const NodeId value = graph.operate(Op::select, exists, between(graph, lowest, upper, share),
                                     graph.constant(not_a_number()));
  return unless_empty(graph, value, cells);
}

}  // namespace onepass::detail::statistics
