#include "reductions/graph/missing.hpp"

#include <cmath>

namespace onepass::detail {
namespace {

using Conditions = std::map<NodeId, NodeId>;

NodeId condition_in(const Conditions& conditions, NodeId id) {
  const auto found = conditions.find(id);
  return found == conditions.end() ? no_node : found->second;
}

/// The condition that a node's operands have values, given the condition of each.
NodeId of_operands(Graph& graph, const Node& node, const Conditions& known) {
  const NodeId a = condition_in(known, node.operands[0]);
  const NodeId b = condition_in(known, node.operands[1]);
  const NodeId c = condition_in(known, node.operands[2]);
  if (a == no_node && b == no_node && c == no_node) return no_node;
  const NodeId always = graph.constant(1);
  // Adding 0 where the operand is or is not NaN gives the condition all of the operand's keys.
  const auto each = [&] {
    const Quantity zeros = operate(Op::nan, Quantity(graph, node.operands[0])) * 0.0;
    return (Quantity(graph, a) && 1.0) + zeros;
  };
  switch (node.form) {
    case Form::shift:
      return graph.shift(a, node.axis, node.offset);
    case Form::spread:
    case Form::bin:
      return a;
    case Form::collapse:
      return a == no_node ? b
                          : graph.collapse(Accumulator::Least, each(), node.reduced_keys, always);
    case Form::moved:
      return graph.moved(each(), node.reduced_keys, node.offset, node.key);
    case Form::running_sum:
      return !Quantity(graph, graph.running_sum(!each(), node.reduced_keys));
    case Form::arithmetic:
      if (node.op != Op::select || b == c) return both(graph, a, both(graph, b, c));
      // Only the branch that is taken is read.
      return both(graph, a,
                  graph.operate(Op::select, node.operands[0], b == no_node ? always : b,
                                c == no_node ? always : c));
    default:
      return no_node;
  }
}

/// A reduction has no value if it uses a result that has none, as rms(u - mean(u, where=c)) may.
/// Where that result is keyed, it matters only if some selected cell looks up an empty entry.
NodeId of_results_in(Graph& graph, Reduction reduction, const Conditions& known) {
  NodeId of_numbers = no_node;
  Conditions in_cells;
  const auto per_cell = [&](NodeId id) { return graph[id].per_cell; };
  for (const NodeId id : graph.closure({reduction.value}, false, per_cell)) {
    const Node node = graph[id];
    const NodeId used = node.form == Form::lookup ? condition_in(known, node.operands[0]) : no_node;
    if (used == no_node) {
      in_cells[id] = of_operands(graph, node, in_cells);
    } else if (graph[used].keys == no_keys) {
      of_numbers = both(graph, of_numbers, used);
    } else {
      in_cells[id] = graph.in_cells(used);
    }
  }
  const NodeId in_cell = condition_in(in_cells, reduction.value);
  if (in_cell == no_node) return of_numbers;
  const NodeId lacks = both(graph, graph.operate(Op::fails, in_cell), reduction.mask);
  const NodeId lacking = graph.result(
      {Accumulator::Count, lacks, no_node, reduction.keys, reduction.region}, graph.constant(1));
  return both(graph, of_numbers, graph.operate(Op::fails, lacking));
}

}  // namespace

void mark_missing(Quantity field, double fill_value) {
  Quantity present = is_nan(fill_value) ? operate(Op::equal, field, field) : field != fill_value;
  // A float32 field holds the fill value as it rounds to that type.
  const double rounded = static_cast<float>(std::abs(fill_value) < 0x1p128 ? fill_value : 0);
  if (rounded != 0 && rounded != fill_value) present = present && field != rounded;
  field.graph->has_fill_values = true;
  field.graph->value_conditions[field] = present;
}

Quantity unless_empty(Quantity result, Quantity total) {
  if (total->form != Form::constant || total->constant == 0)
    result.graph->value_conditions[result] = total != 0.0;
  return result;
}

NodeId both(Graph& graph, NodeId a, NodeId b) {
  if (a == no_node || b == no_node || a == b) return a == no_node ? b : a;
  return graph.operate(Op::both, a, b);
}

NodeId has_value(Graph& graph, NodeId id) {
  if (id == no_node) return no_node;
  const bool per_cell = graph[id].per_cell;
  if (per_cell && !graph.has_fill_values) return no_node;
  const auto enters = [&](NodeId part) { return !per_cell || graph[part].reads_fields; };
  Conditions known;
  for (const NodeId part : graph.closure({id}, !per_cell, enters)) {
    const Node node = graph[part];
    if (node.per_cell != per_cell) continue;
    const NodeId inherited = node.form == Form::result
                                 ? of_results_in(graph, graph.reduction(node.reduction), known)
                                 : of_operands(graph, node, known);
    // A time function itself knows where it has had samples.
    const bool accumulates =
        node.form == Form::time_function && node.time_function.kind < TimeFunction::Kind::has_value;
    const NodeId own = accumulates
                           ? graph.time_function(part, {.kind = TimeFunction::Kind::has_value,
                                                        .owner = node.time_function.owner})
                           : condition_in(graph.value_conditions, part);
    known[part] = both(graph, inherited, own);
  }
  return condition_in(known, id);
}

NodeId reads_within_mask(Graph& graph, NodeId id) {
  if (graph.mask == no_node || !graph[id].shifts) return graph.mask;
  Conditions known;
  const auto reads_fields = [&](NodeId part) { return graph[part].reads_fields; };
  for (const NodeId part : graph.closure({id}, false, reads_fields)) {
    const Node node = graph[part];
    // A face belongs to two cells, so the mask says nothing of it.
    const bool is_centred = node.form == Form::field && !node.on_faces;
    known[part] = is_centred ? graph.mask : of_operands(graph, node, known);
  }
  return both(graph, graph.mask, condition_in(known, id));
}

NodeId nan_if_missing(Graph& graph, NodeId id) {
  const NodeId present = id != no_node && graph[id].per_cell ? has_value(graph, id) : no_node;
  if (present == no_node) return id;
  return graph.operate(Op::select, present, id, graph.constant(not_a_number()));
}

}  // namespace onepass::detail
