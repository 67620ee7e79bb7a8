#include "reductions/compiler/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "onepass/error.hpp"
#include "reductions/compiler/limits.hpp"

namespace onepass::detail {
namespace {

bool is_basic(Op op) {
#define ONEPASS_NAME(name, operands, value) Op::name,
  return op <= std::array{ONEPASS_BASIC_OPERATIONS(ONEPASS_NAME)}.back();
#undef ONEPASS_NAME
}

}  // namespace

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
    node.shifts |= operand.shifts;
    node.axes |= operand.axes;
    node.passes = std::max(node.passes, operand.passes);
    if (operand.keys != no_keys) node.keys = operand.keys;
  }
  if (node.per_cell) node.keys = no_keys;
  nodes_.push_back(node);
  return entry->second;
}

NodeId Graph::constant(double value) { return insert({.value = canonical(value)}); }

NodeId Graph::input(int slot) { return insert({.form = Form::input, .index = slot}); }

NodeId Graph::field(int field, int passes) {
  return insert({.form = Form::field,
                 .index = field,
                 .per_cell = true,
                 .reads_fields = true,
                 .axes = 7,
                 .passes = passes});
}

NodeId Graph::cell_index(int axis) {
  return insert({.form = Form::cell_index, .index = axis, .per_cell = true, .axes = 1U << axis});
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

  bool per_cell = false;
  bool has_twin = false;
  Keys keys = no_keys;
  for (const NodeId id : {a, b, c}) {
    if (id == no_node) continue;
    const Node& operand = nodes_[id];
    // Results with different keys meet only in a cell.
    per_cell |=
        operand.per_cell || (keys != no_keys && operand.keys != no_keys && keys != operand.keys);
    has_twin |= operand.twin != no_node || (operand.passes > 0 && !is_basic(op));
    if (operand.keys != no_keys) keys = operand.keys;
  }
  Node node{.form = Form::arithmetic, .op = op, .operands = {a, b, c}};
  if (!per_cell && !has_twin) return insert(node);
  const NodeId cellwise = insert(
      {.form = Form::arithmetic, .op = op, .operands = {in_cells(a), in_cells(b), in_cells(c)}});
  if (per_cell) return cellwise;
  // Results reach a later pass through the host or through the GPU, by the number of ranks. So that
  // the bits are the same, a library's function of them is left to the cells.
  node.twin = cellwise;
  return insert(node);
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

NodeId Graph::in_cells(NodeId id) {
  if (id == no_node || nodes_[id].per_cell || nodes_[id].form == Form::constant) return id;
  if (nodes_[id].twin != no_node) return nodes_[id].twin;
  const Keys keys = nodes_[id].keys;
  return insert({.form = Form::lookup, .operands = {id, keys[0], keys[1]}, .per_cell = true});
}

NodeId Graph::shift(NodeId operand, int axis, int cells) {
  operand = in_cells(operand);
  if (cells == 0 || (nodes_[operand].axes >> axis & 1U) == 0) return operand;
  return insert({.form = Form::shift,
                 .operands = {operand, no_node, no_node},
                 .index = axis,
                 .value = static_cast<double>(cells),
                 .shifts = true});
}

NodeId Graph::bin(NodeId operand, int bins, double lowest, double highest, bool logarithmic) {
  const std::tuple identity{bins, bits_of(lowest), bits_of(highest), logarithmic};
  if (!bins_ids_.contains(identity)) {
    if (edges_ + bins + 1 > max_edges) {
      throw InputError(fmt::format("the histograms have more than {} edges in all", max_edges));
    }
    edges_ += std::ssize(bins_.emplace_back(make_bins(bins, lowest, highest, logarithmic)).edges);
    bins_ids_[identity] = static_cast<int>(bins_.size()) - 1;
  }
  return insert({.form = Form::bin,
                 .operands = {in_cells(operand), no_node, no_node},
                 .index = bins_ids_.at(identity),
                 .per_cell = true});
}

NodeId Graph::result(Reduction reduction, NodeId argument) {
  reduction.value = in_cells(reduction.value);
  reduction.mask = in_cells(reduction.mask);
  const auto [slow, fast] = reduction.keys;
  const auto is_binned = [&](NodeId key) { return key != no_node && axis_of(key) == no_axis; };
  if (is_binned(slow) || is_binned(fast)) {
    const auto entries = static_cast<double>(width({fast, no_node}));
    reduction.entry = fast == no_node
                          ? slow
                          : operate(Op::add, operate(Op::multiply, slow, constant(entries)), fast);
  }
  const auto [known, added] =
      reduction_ids_.try_emplace(reduction, static_cast<int>(reductions_.size()));
  if (added) reductions_.push_back(reduction);
  Node node{.form = Form::result,
            .operands = {argument, no_node, no_node},
            .index = known->second,
            .keys = reduction.keys};
  for (const NodeId key : reduction.keys) node.axes |= key == no_node ? 0 : nodes_[key].axes;
  for (const NodeId id : {reduction.value, reduction.second()}) {
    if (id != no_node) node.passes = std::max(node.passes, nodes_[id].passes + 1);
  }
  return insert(node);
}

NodeId Graph::stateful(NodeId operand, int index, double value) {
  return insert({.form = Form::stateful,
                 .operands = {operand, no_node, no_node},
                 .index = index,
                 .value = value,
                 .stateful = true});
}

NodeId Graph::substitute(NodeId root, NodeId old_part, NodeId new_part) {
  std::map<NodeId, NodeId> copies{{old_part, new_part}};
  const auto copy = [&](NodeId id) { return copies.contains(id) ? copies.at(id) : id; };
  for (const NodeId id : closure({root}, false)) {
    const Node part = nodes_[id];
    if (!part.per_cell || part.form != Form::arithmetic || id == old_part) continue;
    const auto [a, b, c] = part.operands;
    const NodeId made = operate(part.op, copy(a), copy(b), copy(c));
    copies[id] = made;
  }
  return copy(root);
}

std::int64_t Graph::width(const Keys& keys) const {
  std::int64_t entries = 1;
  for (const NodeId key : keys) {
    if (key == no_node) continue;
    const int index = nodes_[key].index;
    entries *=
        axis_of(key) != no_axis ? grid_.cells[index] : bins_[index].binning.bins + outside_entries;
  }
  return entries;
}

int Graph::axis_of(NodeId key) const {
  return key != no_node && nodes_[key].form == Form::cell_index ? nodes_[key].index : no_axis;
}

std::vector<NodeId> Graph::closure(std::vector<NodeId> roots, bool into_reductions) const {
  std::set<NodeId> found;
  while (!roots.empty()) {
    const NodeId id = roots.back();
    roots.pop_back();
    if (id == no_node || !found.insert(id).second) continue;
    const Node& node = nodes_[id];
    roots.insert(roots.end(), node.operands.begin(), node.operands.end());
    if (into_reductions && node.form == Form::result) {
      roots.insert(roots.end(), {reductions_[node.index].value, reductions_[node.index].second()});
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace onepass::detail
