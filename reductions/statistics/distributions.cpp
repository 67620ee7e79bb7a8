// The statistics of how values are distributed: densities and quantiles.

#include <algorithm>

#include "reductions/base/limits.hpp"
#include "reductions/graph/missing.hpp"
#include "reductions/statistics/geometry.hpp"
#include "reductions/statistics/statistics.hpp"

namespace onepass::detail::statistics {
namespace {

/// NumPy's rule, but an infinite neighbour, or a gap that overflows, gives no NaN.
Quantity between(Quantity lower, Quantity upper, Quantity share) {
  const Quantity rest = 1.0 - share;
  const Quantity gap = upper - lower;
  const Quantity from_nearer = select(share < 0.5, lower + gap * share, upper - gap * rest);
  const Quantity weighted = lower * rest + upper * share;
  return select(share, select(operate(Op::finite, gap), from_nearer, weighted), lower);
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
  const auto counters = [](int digit) { return (1 << digit) * (63 / digit + 1); };
  while (bits > fewest && entries * counters(bits) > allowed) --bits;
  return bits;
}

/// Which value a quantile is: the one of a rank, or a share of the way from that to the next.
struct Rank {
  Quantity rank;                       ///< It counts from 0.
  std::optional<Quantity> share = {};  ///< Without one, it is 0.
  std::optional<Quantity> units = {};  ///< How many ranks each cell takes, if not one.
};

/// Finds the value that has a given rank, digit by digit. Each pass adds up the cells whose values
/// may still be the one, by their next digit, and keeps the digit that holds the rank. The first
/// pass is the same for every rank.
Quantity value_of_rank(Graph& graph, const Over& over, const Rank& wanted) {
  const Quantity value(graph, over.value);
  const int bits = bits_of_a_digit(graph, over);
  const double past_digits = 1 << bits;
  Quantity rank = wanted.rank;
  Quantity lowest = constant(graph, -infinity());
  for (double place = 64 - bits;; place = std::max(place - bits, 0.0)) {
    Quantity digit = operate(Op::digit, value, lowest, place);
    if (bits < digit_bits) digit = operate(Op::minimum, digit, past_digits);
    const Quantity inside = digit < past_digits;
    Over digits{wanted.units ? inside * *wanted.units : inside, over.where, no_node, over.keys,
                over.region};
    digits.keys.add(graph.slot(digit, 1 << bits));
    const Quantity totals = (wanted.units ? whole_sum : count)(graph, digits);
    const auto digit_of_rank = [&](Quantity r) {
      return Quantity(graph, graph.search(totals, r, false));
    };
    const Quantity found = operate(Op::past_digit, digit_of_rank(rank), lowest, place);
    if (place > 0) {
      lowest = found;
      rank = {graph, graph.search(totals, rank, true)};
      continue;
    }
    if (!wanted.share) return found;
    // The value of the next rank is in the last pass's table too, or else the least beyond it.
    const Quantity above(graph, both(graph, !inside && value > lowest, over.where));
    const Quantity beyond =
        min(graph,
            {.value = select(above, value, infinity()), .keys = over.keys, .region = over.region});
    const Quantity next = digit_of_rank(rank + 1.0);
    const Quantity in_table = operate(Op::past_digit, next, lowest, place);
    return between(found, select(next < past_digits, in_table, beyond), *wanted.share);
  }
}

/// NumPy's default rule, which interpolates between two ranks.
Rank linear_rank(Quantity cells, double fraction) {
  const Quantity position = operate(Op::maximum, cells - 1.0, 0.0) * fraction;
  const Quantity rank = operate(Op::floor, position);
  return {rank, position - rank};
}

/// NumPy's inverted_cdf: the least value up to which the weights reach that fraction of `total`.
/// Each weight is rounded up to whole units, of which the total has about 2^51. All their partial
/// sums are then exact, so the answer cannot depend on who adds them up, or in which order.
Rank weighted_rank(const Over& over, Quantity weight, Quantity total, double fraction) {
  const Quantity units = operate(Op::ceil, weight / operate(Op::binade, total) * 0x1p51);
  const Quantity all =
      whole_sum(*total.graph, {units, over.where, no_node, over.keys, over.region});
  // A fraction such as 0.07 of 100 equal weights means 7 of them, whatever its round-off.
  const double reached = fraction == 1 ? 1 : fraction * (1 - 0x1p-49);
  return {operate(Op::maximum, operate(Op::ceil, all * reached) - 1.0, 0.0), {}, units};
}

/// A refined grid has equal cells for as long as all of them are on one level.
Rank unless_cells_are_equal(Graph& graph, const Rank& weighted, const Rank& linear) {
  const Over volumes{.value = geometry::volume(graph)};
  const Quantity equal = min(graph, volumes) == max(graph, volumes);
  return {select(equal, linear.rank, weighted.rank), select(equal, *linear.share, 0.0),
          select(equal, 1.0, *weighted.units)};
}

}  // namespace

Quantity density(Quantity histogram, int binned) {
  Graph& graph = *histogram.graph;
  const Keys keys = histogram->keys;
  const int first = keys.size() - binned;
  Quantity scaled = histogram;
  for (int i = first; i < keys.size(); ++i)
    scaled = scaled / Quantity(graph, graph.listed(keys[i], Metric::width));
  const Quantity total = collapse(Accumulator::Sum, histogram, ((1U << binned) - 1) << first);
  return unless_empty(scaled / total, total);
}

Quantity within_bins(Quantity result) {
  Graph& graph = *result.graph;
  for (const NodeId key : Keys(result->keys)) {
    if (graph[key].form == Form::bin)
      result = select({graph, graph.listed(key, Metric::width)}, result, not_a_number());
  }
  return result;
}

Quantity quantile(Graph& graph, const Over& over, double fraction) {
  const auto of = [&](NodeId value) {
    return Over{value, over.where, no_node, over.keys, over.region};
  };
  const Quantity spoilt = operate(Op::nan, Quantity(graph, over.value));
  const Quantity weight(graph, weight_of_cell(graph, over));
  if (weight.id == no_node) {
    const Quantity cells = selected_cells(graph, over);
    const Quantity value = value_of_rank(graph, over, linear_rank(cells, fraction));
    return unless_empty(select(cells && !count(graph, of(spoilt)), value, not_a_number()), cells);
  }
  const Quantity total = sum(graph, of(weight));
  Rank rank = weighted_rank(over, weight, total, fraction);
  if (over.weight == no_node && over.region.set == no_set && graph.mesh().refined())
    rank = unless_cells_are_equal(graph, rank, linear_rank(selected_cells(graph, over), fraction));
  const Quantity value = value_of_rank(graph, over, rank);
  const Quantity exists = total && !count(graph, of(spoilt || weight < 0.0));
  // Weights whose total is infinite, or too small for a double's full precision, have no units.
  const Quantity unit = operate(Op::binade, total);
  const Quantity has_units = unit && operate(Op::finite, unit);
  return unless_empty(select(exists && has_units, value, not_a_number()), total);
}

}  // namespace onepass::detail::statistics
