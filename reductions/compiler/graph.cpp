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
    node.key_axes |= operand.key_axes;
    node.passes = std::max(node.passes, operand.passes);
    if (operand.keys != no_keys) node.keys = operand.keys;
  }
  if (node.per_cell) node.keys = no_keys;
  nodes_.push_back(node);
  return entry->second;
}

NodeId Graph::constant(double value) { return insert({.value = canonical(value)}); }

NodeId Graph::input(int slot) { return insert({.form = Form::input, .index = slot}); }

NodeId Graph::field(int field, int passes, bool on_faces) {
  return insert({.form = Form::field,
                 .index = field,
                 .per_cell = true,
                 .reads_fields = true,
                 .on_faces = on_faces,
                 .axes = 7,
                 .passes = passes});
}

NodeId Graph::cell_index(int axis) {
  return insert({.form = Form::cell_index, .index = axis, .per_cell = true, .axes = 1U << axis});
}

NodeId Graph::metric(int axis, Metric which) {
  return insert({.form = Form::metric,
                 .index = axis,
                 .value = static_cast<double>(which),
                 .per_cell = true,
                 .axes = 1U << axis});
}

NodeId Graph::plane(int axis, int margin) {
  if (margin > max_reach)
    throw InputError(fmt::format("nested derivatives reach past {} cells", max_reach));
  const NodeId index = mesh_->refined(axis) ? metric(axis, Metric::plane) : cell_index(axis);
  return insert({.form = Form::plane,
                 .operands = {index, no_node, no_node},
                 .index = axis,
                 .value = static_cast<double>(margin),
                 .key_axes = 1U << axis});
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
  const NodeId lookup =
      insert({.form = Form::lookup, .operands = {id, keys[0], keys[1]}, .per_cell = true});
  nodes_[lookup].key_axes = nodes_[id].key_axes;  // With a binned key, it has no ghost planes.
  return lookup;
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
  for (const NodeId key : reduction.keys) {
    if (key != no_node) node.axes |= nodes_[key].axes;
    if (reduction.entry == no_node && key != no_node) node.key_axes |= nodes_[key].key_axes;
  }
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

NodeId Graph::rebuild(NodeId id, const std::map<NodeId, NodeId>& replaced) {
  const auto copy = [&](NodeId part) { return replaced.contains(part) ? replaced.at(part) : part; };
  const Node node = nodes_[id];
  const Operands operands{copy(node.operands[0]), copy(node.operands[1]), copy(node.operands[2])};
  if (node.form == Form::arithmetic) return operate(node.op, operands[0], operands[1], operands[2]);
  if (node.form == Form::lookup) return in_cells(operands[0]);
  if (node.form == Form::result) {
    const Reduction old = reductions_[node.index];
    return result({old.kind,
                   copy(old.value),
                   copy(old.mask),
                   {copy(old.keys[0]), copy(old.keys[1])},
                   old.region},
                  operands[0]);
  }
  return insert({node.form, node.op, operands, node.index, node.value, node.per_cell, false,
                 node.stateful, node.form == Form::shift});
}

NodeId Graph::rewrite(NodeId root, std::map<NodeId, NodeId> replaced,
                      const std::function<bool(NodeId)>& enters) {
  const auto passes = [&](NodeId id) { return !replaced.contains(id) && enters(id); };
  for (const NodeId id : closure({root}, true, passes)) {
    const NodeId made = rebuild(id, replaced);
    replaced[id] = made;
  }
  return replaced.contains(root) ? replaced.at(root) : root;
}

NodeId Graph::substitute(NodeId root, NodeId old_part, NodeId new_part) {
  return rewrite(root, {{old_part, new_part}}, [&](NodeId id) {
    return id > old_part && nodes_[id].per_cell && nodes_[id].form != Form::lookup;
  });
}

std::int64_t Graph::width(const Keys& keys) const {
  std::int64_t entries = 1;
  for (const NodeId key : keys) {
    if (key == no_node) continue;
    const Node& node = nodes_[key];
    entries *= node.form == Form::plane
                   ? grid().cells[node.index] + 2 * static_cast<int>(node.value)
                   : bins_[node.index].binning.bins + outside_entries;
  }
  return entries;
}

Index3 Graph::margins(const Keys& keys) const {
  Index3 planes{};
  for (const NodeId key : keys) {
    if (axis_of(key) != no_axis) planes[axis_of(key)] = static_cast<int>(nodes_[key].value);
  }
  return planes;
}

int Graph::axis_of(NodeId key) const {
  return key != no_node && nodes_[key].form == Form::plane ? nodes_[key].index : no_axis;
}

std::vector<NodeId> Graph::closure(std::vector<NodeId> roots, bool into_reductions,
                                   const std::function<bool(NodeId)>& enters) const {
  std::set<NodeId> found;
  while (!roots.empty()) {
    const NodeId id = roots.back();
    roots.pop_back();
    if (id == no_node || (enters && !enters(id)) || !found.insert(id).second) continue;
    const Node& node = nodes_[id];
    roots.insert(roots.end(), node.operands.begin(), node.operands.end());
    if (into_reductions && node.form == Form::result) {
      roots.insert(roots.end(), {reductions_[node.index].value, reductions_[node.index].second()});
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace onepass::detail
