// The statistics of how values are distributed: densities and quantiles.

#include <algorithm>

#include "reductions/base/limits.hpp"
#include "reductions/graph/missing.hpp"
#include "reductions/statistics/geometry.hpp"
#include "reductions/statistics/statistics.hpp"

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

/// Every entry of a quantile has a table of digits in each pass. Where entries are many, shorter
/// digits keep those tables smaller than the field, at the cost of more passes.
int bits_of_a_digit(const Graph& graph, const Over& over) {
  constexpr int fewest = 4;
  constexpr double always_allowed = 1 << 20;
  const double cells = static_cast<double>(Box{{}, graph.grid().cells}.size());
  const double allowed =
      std::clamp(cells / 4, always_allowed, static_cast<double>(max_record_words));
  const auto entries = static_cast<double>(graph.width(over.keys));
  int bits = digit_bits;
  while (bits > fewest && entries * (1 << bits) * (63 / bits + 1) > allowed) --bits;
  return bits;
}

/// Finds the value that has a given rank, digit by digit. Each pass adds up the cells whose values
/// may still be the one, by their next digit, and keeps the digit that holds the rank. The first
/// pass is the same for every rank.
class RankSearch {
 public:
  /// A cell counts once or, with `units`, that whole number of times. Ranks count from 0.
  RankSearch(Graph& graph, const Over& over, NodeId units, NodeId rank)
      : graph_(graph), over_(over), rank_(rank), lowest_(graph.constant(-infinity())) {
    const int bits = bits_of_a_digit(graph, over);
    past_digits_ = graph.constant(1 << bits);
    for (int bits_left = 64; bits_left > 0; bits_left -= bits) {
      if (totals_ != no_node) {
        lowest_ = value_at(graph.search(totals_, rank_, false));
        rank_ = graph.search(totals_, rank_, true);
      }
      place_ = graph.constant(std::max(bits_left - bits, 0));
      NodeId digit = graph.operate(Op::digit, over.value, lowest_, place_);
      if (bits < digit_bits) digit = graph.operate(Op::minimum, digit, past_digits_);
      inside_ = graph.operate(Op::less, digit, past_digits_);
      Over digits{.value = inside_, .where = over.where, .keys = over.keys};
      digits.keys.add(graph.slot(digit, 1 << bits));
      if (units != no_node) digits.value = graph.operate(Op::multiply, inside_, units);
      totals_ = (units == no_node ? count : whole_sum)(graph, digits);
    }
  }

  NodeId value() { return value_at(graph_.search(totals_, rank_, false)); }

  /// The value of the next rank. It is in the last pass's table too, or else the least beyond it.
  NodeId next_value() {
    const NodeId above = graph_.operate(Op::both, graph_.operate(Op::fails, inside_),
                                        graph_.operate(Op::less, lowest_, over_.value));
    const NodeId candidate = graph_.operate(Op::select, both(graph_, above, over_.where),
                                            over_.value, graph_.constant(infinity()));
    const NodeId next =
        graph_.search(totals_, graph_.operate(Op::add, rank_, graph_.constant(1)), false);
    return graph_.operate(Op::select, graph_.operate(Op::less, next, past_digits_), value_at(next),
                          min(graph_, {.value = candidate, .keys = over_.keys}));
  }

 private:
  NodeId value_at(NodeId digit) { return graph_.operate(Op::past_digit, digit, lowest_, place_); }

  Graph& graph_;
  Over over_;
  // These are of the last pass.
  NodeId rank_;
  NodeId lowest_;
  NodeId place_ = no_node;
  NodeId past_digits_ = no_node;
  NodeId inside_ = no_node;
  NodeId totals_ = no_node;
};

/// Which value a quantile is: the one of a rank, or a share of the way from that to the next.
struct Rank {
  NodeId rank = no_node;
  NodeId share = no_node;  ///< Without one, it is 0.
  NodeId units = no_node;  ///< How many ranks each cell takes. Without it, each takes one.
};

/// NumPy's default rule, which interpolates between two ranks.
Rank linear_rank(Graph& graph, NodeId cells, double fraction) {
  const NodeId last = graph.operate(
      Op::maximum, graph.operate(Op::subtract, cells, graph.constant(1)), graph.constant(0));
  const NodeId position = graph.operate(Op::multiply, last, graph.constant(fraction));
  const NodeId rank = graph.operate(Op::floor, position);
  return {rank, graph.operate(Op::subtract, position, rank)};
}

/// NumPy's inverted_cdf: the least value up to which the weights reach that fraction of `total`.
/// Each weight is rounded up to whole units, of which the total has about 2^51. All their partial
/// sums are then exact, so the answer cannot depend on who adds them up, or in which order.
Rank weighted_rank(Graph& graph, const Over& over, NodeId weight, NodeId total, double fraction) {
  const NodeId share = graph.operate(Op::divide, weight, graph.operate(Op::binade, total));
  const NodeId units =
      graph.operate(Op::ceil, graph.operate(Op::multiply, share, graph.constant(0x1p51)));
  const NodeId all = whole_sum(graph, {.value = units, .where = over.where, .keys = over.keys});
  // A fraction such as 0.07 of 100 equal weights means 7 of them, whatever its round-off.
  const double reached = fraction == 1 ? 1 : fraction * (1 - 0x1p-49);
  const NodeId needed =
      graph.operate(Op::ceil, graph.operate(Op::multiply, all, graph.constant(reached)));
  const NodeId rank = graph.operate(
      Op::maximum, graph.operate(Op::subtract, needed, graph.constant(1)), graph.constant(0));
  return {rank, no_node, units};
}

/// A refined grid has equal cells for as long as all of them are on one level.
Rank unless_cells_are_equal(Graph& graph, const Rank& weighted, const Rank& linear) {
  const Over volumes{.value = geometry::volume(graph)};
  const NodeId equal = graph.operate(Op::equal, min(graph, volumes), max(graph, volumes));
  return {graph.operate(Op::select, equal, linear.rank, weighted.rank),
          graph.operate(Op::select, equal, linear.share, graph.constant(0)),
          graph.operate(Op::select, equal, graph.constant(1), weighted.units)};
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

NodeId quantile(Graph& graph, const Over& over, double fraction) {
  const NodeId weight = weight_of_cell(graph, over);
  Over faults{graph.operate(Op::nan, over.value), over.where, no_node, over.keys};
  NodeId total = no_node;
  Rank rank;
  if (weight == no_node) {
    total = selected_cells(graph, over);
    rank = linear_rank(graph, total, fraction);
  } else {
    total = sum(graph, {.value = weight, .where = over.where, .keys = over.keys});
    rank = weighted_rank(graph, over, weight, total, fraction);
    if (over.weight == no_node && graph.mesh().refined())
      rank = unless_cells_are_equal(graph, rank,
                                    linear_rank(graph, selected_cells(graph, over), fraction));
    faults.value =
        graph.operate(Op::either, faults.value, graph.operate(Op::less, weight, graph.constant(0)));
  }
  RankSearch search(graph, over, rank.units, rank.rank);
  NodeId value = search.value();
  if (rank.share != no_node) value = between(graph, value, search.next_value(), rank.share);
  NodeId exists = both(graph, total, graph.operate(Op::fails, count(graph, faults)));
  if (weight != no_node) {
    // Weights whose total is infinite, or too small for a double's full precision, have no units.
    const NodeId unit = graph.operate(Op::binade, total);
    exists = both(graph, exists, both(graph, unit, graph.operate(Op::finite, unit)));
  }
  return unless_empty(
      graph, graph.operate(Op::select, exists, value, graph.constant(not_a_number())), total);
}

}  // namespace onepass::detail::statistics
