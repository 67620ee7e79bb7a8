#include "reductions/graph.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace onepass::detail {

int operand_count(Op op) {
#define ONEPASS_COUNT(name, operands, value) operands,
  static constexpr std::array counts{ONEPASS_OPERATIONS(ONEPASS_COUNT)};
#undef ONEPASS_COUNT
  return counts[static_cast<std::size_t>(op)];
}

const char* name_of(Op op) {
#define ONEPASS_NAME(name, operands, value) #name,
  static constexpr std::array names{ONEPASS_OPERATIONS(ONEPASS_NAME)};
#undef ONEPASS_NAME
  return names[static_cast<std::size_t>(op)];
}

double apply(Op op, double a, double b, double c) {
  switch (op) {
#define ONEPASS_CASE(name, operands, value) \
  case Op::name:                            \
    return operations::name(a, b, c);
    ONEPASS_OPERATIONS(ONEPASS_CASE)
#undef ONEPASS_CASE
  }
  return not_a_number();
}

NodeId Graph::insert(Node node) {
  const auto [entry, added] = node_ids_.try_emplace(
      {node.form, node.op, node.operands, node.index, bits_of(node.value)}, size());
  if (!added) return entry->second;
  for (const NodeId id : node.operands) {
    if (id == no_node) continue;
    const Node& operand = nodes_[id];
    node.per_cell |= operand.per_cell;
    node.reads_fields |= operand.reads_fields;
    node.stateful |= operand.stateful;
    node.differentiates |= operand.differentiates;
    node.passes = std::max(node.passes, operand.passes);
    if (operand.axis == no_axis) continue;
    // Profiles along different axes meet only in a cell.
    node.per_cell |= node.axis != no_axis && node.axis != operand.axis;
    node.axis = operand.axis;
  }
  if (node.per_cell) node.axis = no_axis;
  nodes_.push_back(node);
  return entry->second;
}

NodeId Graph::constant(double value) {
  return insert({.value = is_nan(value) ? not_a_number() : value});
}

NodeId Graph::input(int slot) { return insert({.form = Form::input, .index = slot}); }

NodeId Graph::field(int field) {
  return insert({.form = Form::field, .index = field, .per_cell = true, .reads_fields = true});
}

NodeId Graph::cell_index(int axis) {
  return insert({.form = Form::cell_index, .index = axis, .per_cell = true});
}

NodeId Graph::position(int axis) {
  const NodeId index = cell_index(axis);
  const NodeId centre = operate(Op::add, index, constant(0.5));
  const NodeId distance = operate(Op::multiply, centre, constant(grid_.spacing(axis)));
  return operate(Op::add, constant(grid_.lower[axis]), distance);
}

NodeId Graph::operate(Op op, NodeId a, NodeId b, NodeId c) {
  const auto known = [&](NodeId id) { return id == no_node || nodes_[id].form == Form::constant; };
  const auto value = [&](NodeId id) { return id == no_node ? 0.0 : nodes_[id].value; };
  if (op == Op::power && known(b) && std::abs(value(b)) < 0x1p31 &&
      value(b) == std::floor(value(b))) {
    return whole_power(a, static_cast<std::int64_t>(value(b)));
  }
  if (known(a) && known(b) && known(c)) return constant(apply(op, value(a), value(b), value(c)));
  if ((op == Op::add || op == Op::multiply) && b < a) std::swap(a, b);
  return insert({.form = Form::arithmetic, .op = op, .operands = {a, b, c}});
}

NodeId Graph::whole_power(NodeId base, std::int64_t exponent) {
  if (exponent == 0) return constant(1);
  NodeId product = no_node;
  for (std::int64_t rest = std::abs(exponent); rest > 0; rest /= 2) {
    if (rest % 2 == 1) product = product == no_node ? base : operate(Op::multiply, product, base);
    if (rest > 1) base = operate(Op::multiply, base, base);
  }
  return exponent > 0 ? product : operate(Op::divide, constant(1), product);
}

NodeId Graph::derivative(NodeId operand, int axis, bool second) {
  const Node& node = nodes_[operand];
  if (grid_.cells[axis] == 1 || (!node.per_cell && node.axis != axis && !node.stateful)) {
    return constant(0);
  }
  return insert({.form = Form::derivative,
                 .operands = {operand, no_node, no_node},
                 .index = axis + (second ? 3 : 0),
                 .per_cell = true,
                 .differentiates = true});
}

NodeId Graph::gathered(Form form, const Accumulator& accumulator, NodeId operand) {
  const auto [entry, added] =
      accumulator_ids_.try_emplace(accumulator, static_cast<int>(accumulators_.size()));
  if (added) accumulators_.push_back(accumulator);
  return insert({.form = form,
                 .operands = {operand, no_node, no_node},
                 .index = entry->second,
                 .axis = accumulator.axis,
                 .passes = passes_before(accumulator) + 1});
}

NodeId Graph::result(const Accumulator& accumulator) {
  return gathered(Form::result, accumulator, no_node);
}

NodeId Graph::location(const Accumulator& accumulator) {
  return gathered(Form::location, accumulator, no_node);
}

NodeId Graph::average(const Accumulator& sum, NodeId count) {
  return gathered(Form::average, sum, count);
}

NodeId Graph::stateful(NodeId operand, int index, double value) {
  return insert({.form = Form::stateful,
                 .operands = {operand, no_node, no_node},
                 .index = index,
                 .value = value,
                 .stateful = true});
}

int Graph::add_histogram(Histogram histogram) {
  histograms_.push_back(std::move(histogram));
  return static_cast<int>(histograms_.size()) - 1;
}

std::int64_t Graph::width(const Accumulator& accumulator) const {
  if (accumulator.gather == Gather::histogram) {
    return histograms_[accumulator.histogram].binning.bins + outside_counts;
  }
  return accumulator.axis == no_axis ? 1 : grid_.cells[accumulator.axis];
}

std::int64_t Graph::width(NodeId id) const {
  const Node& node = nodes_[id];
  if (is_gathered(node)) return width(accumulators_[node.index]);
  return node.axis == no_axis ? 1 : grid_.cells[node.axis];
}

int Graph::passes_before(const Accumulator& accumulator) const {
  const auto passes = [&](NodeId id) { return id == no_node ? 0 : nodes_[id].passes; };
  return std::max(passes(accumulator.value), passes(accumulator.mask));
}

std::vector<NodeId> Graph::closure(std::vector<NodeId> roots, bool into_accumulators) const {
  std::set<NodeId> found;
  while (!roots.empty()) {
    const NodeId id = roots.back();
    roots.pop_back();
    if (id == no_node || !found.insert(id).second) continue;
    const Node& node = nodes_[id];
    roots.insert(roots.end(), node.operands.begin(), node.operands.end());
    if (into_accumulators && is_gathered(node)) {
      roots.push_back(accumulators_[node.index].value);
      roots.push_back(accumulators_[node.index].mask);
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace onepass::detail
