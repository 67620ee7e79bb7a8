#include "reductions/statistics/rows.hpp"

#include <fmt/core.h>

#include "onepass/error.hpp"
#include "reductions/graph/missing.hpp"

namespace onepass::detail::set_statistics {
namespace {

/// Each entry has one row, so its least value is its value.
Quantity one_to_an_entry(Graph& graph, Over over) {
  const Quantity value(
      graph, graph.result({Accumulator::Least, over.value, over.where, over.keys, over.region},
                          graph.constant(1)));
  return unless_empty(value, statistics::selected_cells(graph, over));
}

}  // namespace

Over of_set(Graph& graph, Over over, int set) {
  over.region.set = set;
  over.where = both(graph, graph.sets.at(set).valid, over.where);
  for (const NodeId key : over.keys) {
    const int axis = graph.axis_of(key);
    if (axis == no_axis) continue;
    const auto planes = static_cast<double>(graph.grid().cells[axis]);
    if (planes == 1) {
      throw InputError(fmt::format(
          "by={0} takes the grid's planes, and there is only one along {0}; use by=bin({0}, ...)",
          axis_names[axis]));
    }
    over.where = both(graph, over.where, Quantity(graph, graph.row_plane(set, axis)) < planes);
  }
  return over;
}

Quantity values(Graph& graph, Over over) {
  over.keys = graph.sets.at(over.region.set).numbering;
  return one_to_an_entry(graph, over);
}

Quantity values(Graph& graph, Over over, const std::vector<Bits>& ids) {
  const RowSet& set = graph.sets.at(over.region.set);
  const auto count = static_cast<int>(ids.size());
  const bool is_signed = set.id_type != ColumnType::uint64;
  const Quantity id(graph, set.id);
  Quantity number = constant(graph, count);
  for (int i = 0; i < count; ++i) {
    const auto whole = static_cast<Word>(ids[i]);
    const auto upper =
        is_signed ? static_cast<double>(whole >> 32U) : static_cast<double>(ids[i] >> 32U);
    const auto lower = static_cast<double>(ids[i] & 0xffffffffU);
    const Quantity is_it = set.lower_id == no_node
                               ? id == static_cast<double>(whole)
                               : id == upper && Quantity(graph, set.lower_id) == lower;
    number = select(is_it, static_cast<double>(i), number);
  }
  over.keys = {graph.row_key(over.region.set, number, count, ids)};
  over.where = both(graph, over.where, number < static_cast<double>(count));
  return one_to_an_entry(graph, over);
}

Extreme extreme(Graph& graph, const Over& over, bool greatest) {
  const RowSet& set = graph.sets.at(over.region.set);
  Extreme found{(greatest ? statistics::max : statistics::min)(graph, over), {}};
  // Each further pass narrows the rows that tie, until one is left.
  const Quantity value(graph, over.value);
  NodeId ties = both(graph, over.where, value == found.value || operate(Op::nan, value));
  const auto least = [&](NodeId of, bool narrows) -> NodeId {
    if (of == no_node) return graph.constant(not_a_number());
    const Quantity lowest =
        statistics::min(graph, {.value = of, .where = ties, .region = over.region});
    if (narrows) ties = both(graph, ties, Quantity(graph, of) == lowest);
    return lowest;
  };
  std::vector<NodeId> id;
  for (const NodeId part : {set.id, set.lower_id}) {
    if (part != no_node) id.push_back(least(part, true));
  }
  for (const NodeId x : set.position) found.row.push_back(least(x, id.empty()));
  if (!set.is_listed()) found.row.insert(found.row.end(), id.begin(), id.end());
  return found;
}

}  // namespace onepass::detail::set_statistics
