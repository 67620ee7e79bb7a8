#include "diagnostics/language/clock_comparison.hpp"

namespace onepass::detail {

NodeId allow_for_round_off(Graph& graph, NodeId id) {
  const Node node = graph[id];
  const bool holds_if_equal = node.op == Op::less_equal || node.op == Op::equal;
  const bool compares = holds_if_equal || node.op == Op::less || node.op == Op::not_equal;
  if (node.form != Form::arithmetic || !compares || node.per_cell || node.passes > 0 ||
      node.over_time) {
    return id;
  }
  // In t - 0.9 >= 0, the round-off is that of t and 0.9, so those are compared.
  Operands sides = node.operands;
  for (const int zero : {0, 1}) {
    const Node& side = graph[node.operands[zero]];
    const Node& other = graph[node.operands[1 - zero]];
    const bool differs = other.form == Form::arithmetic && other.op == Op::subtract;
    if (side.form == Form::constant && side.constant == 0 && differs) sides = other.operands;
  }
  const NodeId gap = graph.operate(Op::abs, graph.operate(Op::subtract, sides[0], sides[1]));
  const NodeId first = graph.operate(Op::abs, sides[0]);
  const NodeId size = graph.operate(Op::minimum, first, graph.operate(Op::abs, sides[1]));
  const NodeId near =
      graph.operate(Op::less, gap, graph.operate(Op::multiply, size, graph.input(round_off_slot)));
  return graph.operate(Op::select, near, graph.constant(holds_if_equal ? 1 : 0), id);
}

}  // namespace onepass::detail
