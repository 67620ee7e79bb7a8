#include "diagnostics/language/operators.hpp"

#include <algorithm>

#include "reductions/base/text.hpp"
#include "reductions/statistics/keyed_results.hpp"

namespace onepass::detail {
namespace {

/// The nodes that stand in for these are the inputs -1, -2 and so on, which no sample has.
constexpr std::array<std::string_view, 6> own_coordinates{"k", "r", "bin", "bin2", "bin3", "bin4"};

/// A product of so many counts as one factor of a longer one.
constexpr std::size_t most_factors = 4;

/// Whether an operation adds, subtracts, multiplies or divides in a way that leaves a histogram.
bool scales_a_histogram(const Graph& graph, Op op, const Translation& left,
                        const Translation& right) {
  const auto is_number = [&](const Translation& operand) {
    return !graph[operand.node].per_cell && graph[operand.node].keys == no_keys;
  };
  const bool adds = op == Op::add || op == Op::subtract || op == Op::negate;
  if (!adds && op != Op::multiply && op != Op::divide) return false;
  if (left.counts_cells) return is_number(right) || (adds && right.counts_cells);
  return right.counts_cells && is_number(left) && op != Op::divide;
}

/// Takes a node that is computed from t. If it is a comparison that involves no cell, this returns
/// one whose sides count as equal within the time's round-off. Otherwise it returns the node.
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
  const Quantity a(graph, sides[0]);
  const Quantity b(graph, sides[1]);
  const Quantity size = operate(Op::minimum, operate(Op::abs, a), operate(Op::abs, b));
  const Quantity near =
      operate(Op::abs, a - b) < size * Quantity(graph, graph.input(round_off_slot));
  return select(near, holds_if_equal ? 1.0 : 0.0, Quantity(graph, id));
}

/// Replaces the stand-ins in a node by the coordinates of a result's keys. Returns no_node if it
/// lacks one of those keys.
NodeId bind_coordinates(Graph& graph, NodeId root, NodeId result) {
  std::array<NodeId, own_coordinates.size()> keys{};
  keys.fill(no_node);
  std::size_t binned = 1;
  for (const NodeId key : graph[result].keys) {
    if (graph[key].meaning == SlotKind::wavenumbers) keys[0] = key;
    if (graph[key].meaning == SlotKind::distances) keys[1] = key;
    if (graph[key].form == Form::bin) keys.at(++binned) = key;
  }
  std::map<NodeId, NodeId> coordinates;
  const auto enters = [&](NodeId id) {
    return graph[id].form != Form::result && graph[id].form != Form::time_function;
  };
  for (const NodeId id : graph.closure({root}, false, enters)) {
    if (graph[id].form != Form::input || graph[id].input >= 0) continue;
    const NodeId key = keys.at(-1 - graph[id].input);
    if (key == no_node) return no_node;
    coordinates[id] = graph.spread(graph.listed(key, Metric::centre), result);
  }
  return graph.rewrite(root, coordinates, enters);
}

/// Some operands have no value in a cell: spectra, and names such as `k`. If one of those is there,
/// this makes the others into results like the one with the most keys.
void meet_as_results(Graph& graph, std::vector<Translation>& operands) {
  if (std::ranges::none_of(operands, [&](const Translation& operand) {
        return operand.unbound || graph.is_off_cells(graph[operand.node].keys);
      })) {
    return;
  }
  NodeId widest = no_node;
  for (const Translation& operand : operands) {
    const NodeId id = statistics::as_result(graph, operand.value().node);
    if (graph[id].keys.size() > (widest == no_node ? 0 : graph[widest].keys.size())) widest = id;
  }
  if (widest == no_node) return;
  for (Translation& operand : operands) {
    NodeId id = statistics::as_result(graph, operand.value().node, widest);
    if (operand.unbound) {
      id = graph[id].per_cell ? no_node : bind_coordinates(graph, id, widest);
      if (id == no_node) throw UnboundName(*operand.unbound);
    }
    operand.used = id;
    operand.unbound.reset();
  }
}

}  // namespace

std::optional<NodeId> unbound_coordinate(Graph& graph, const std::string& name) {
  const auto* found = std::ranges::find(own_coordinates, name);
  if (found == own_coordinates.end()) return std::nullopt;
  return graph.input(-1 - static_cast<int>(found - own_coordinates.begin()));
}

Translation number(Graph& graph, double value) {
  return with_signature(graph, {graph.constant(value)}, "", {});
}

Translation with_signature(const Graph& graph, Translation made, std::string_view name,
                           std::vector<std::pair<std::string_view, std::uint64_t>> arguments) {
  const Node& node = graph[made.node];
  if (node.form == Form::constant && made.recorded == Recorded::real) {
    made.signature = hash_of(bits_of(node.constant), hash_of("number"));
    return made;
  }
  std::ranges::stable_sort(arguments, {}, [](const auto& argument) { return argument.first; });
  made.signature = hash_of(name);
  for (const auto& [keyword, signature] : arguments)
    made.signature = hash_of(signature, hash_of(keyword, made.signature));
  return made;
}

Translation operate(Graph& graph, Op op, std::vector<Translation> operands) {
  const bool counts_cells = scales_a_histogram(graph, op, operands.front(), operands.back());
  meet_as_results(graph, operands);
  std::array<Sited, 3> values;
  std::ranges::transform(operands, values.begin(), &Translation::value);
  Translation made = Translation::of(staggering::operate(graph, op, values));
  made.counts_cells = counts_cells;
  std::vector<std::pair<std::string_view, std::uint64_t>> signatures;
  for (const Translation& operand : operands) {
    made.timed |= operand.timed;
    if (!made.unbound) made.unbound = operand.unbound;
    signatures.emplace_back("", operand.signature);
    if ((op != Op::multiply && op != Op::power) || graph[operand.node].form == Form::constant)
      continue;
    if (operand.factors.empty() || operand.factors.size() >= most_factors) {
      made.factors.emplace_back(operand.value(), operand.signature);
    } else {
      made.factors.insert(made.factors.end(), operand.factors.begin(), operand.factors.end());
    }
  }
  if (made.timed) made.node = allow_for_round_off(graph, made.node);
  return with_signature(graph, made, name_of(op), std::move(signatures));
}

Translation as_result(Graph& graph, Translation value) {
  if (!graph[value.node].per_cell || value.recorded == Recorded::key) return value;
  value.node = statistics::as_result(graph, value.node);
  return value;
}

}  // namespace onepass::detail
