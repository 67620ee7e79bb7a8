#include "reductions/graph/graph.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "onepass/error.hpp"

namespace onepass::detail {

bool is_basic(Op op) {
#define ONEPASS_NAME(name, operands, value) Op::name,
  return op <= std::array{ONEPASS_BASIC_OPERATIONS(ONEPASS_NAME)}.back();
#undef ONEPASS_NAME
}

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
  // A power is computed from a whole field, so its modes have no walls.
  if (node.per_cell && node.form != Form::power && !wall_conditions_.empty())
    find_interior(entry->second);
  return entry->second;
}

void Graph::find_interior(NodeId id) {
  const Node node = nodes_[id];
  std::array<int, 3> depth{};
  const auto inside = [&](NodeId operand) {
    for (int axis = 0; axis < 3 && operand != no_node; ++axis)
      depth[axis] = std::max(depth[axis], nodes_[operand].wall_depth[axis]);
    return interior(operand);
  };
  const auto [a, b, c] = node.operands;
  NodeId simpler = no_node;
  if (node.form == Form::arithmetic && node.op == Op::select && wall_conditions_.contains(a)) {
    depth = wall_conditions_.at(a);
    simpler = inside(c);
  } else if (const Operands within{inside(a), inside(b), inside(c)}; within != node.operands) {
    simpler = insert({node.form, node.op, within, node.index, node.value, true, false, false,
                      node.form == Form::shift});
  }
  if (node.form == Form::shift && depth[node.index] > 0)
    depth[node.index] += std::abs(static_cast<int>(node.value));
  nodes_[id].interior = simpler;
  nodes_[id].wall_depth = depth;
}

NodeId Graph::near_wall(int axis, std::int64_t first, std::int64_t end) {
  const NodeId index = cell_index(axis);
  const NodeId below = operate(Op::less, index, constant(static_cast<double>(first)));
  const NodeId above = operate(Op::less_equal, constant(static_cast<double>(end)), index);
  const NodeId near = operate(Op::either, below, above);
  wall_conditions_[near][axis] =
      static_cast<int>(std::max({first, grid().cells[axis] - end, std::int64_t{1}}));
  return near;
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

NodeId Graph::cell_index(int axis, bool periodic) {
  return insert({.form = Form::cell_index,
                 .index = axis,
                 .value = periodic ? 1.0 : 0.0,
                 .per_cell = true,
                 .axes = 1U << axis});
}

NodeId Graph::metric(int axis, Metric which) {
  return insert({.form = Form::metric,
                 .index = axis,
                 .value = static_cast<double>(which),
                 .per_cell = true,
                 .axes = 1U << axis});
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
  NodeId widest = a;
  for (const NodeId id : {a, b, c}) {
    if (id == no_node) continue;
    const Node& operand = nodes_[id];
    per_cell |= operand.per_cell;
    has_twin |= operand.twin != no_node || (operand.passes > 0 && !is_basic(op));
    if (operand.keys.size() > nodes_[widest].keys.size()) widest = id;
  }
  // A result is repeated along keys that it lacks. Those with different keys meet only in a cell.
  const Keys keys = nodes_[widest].keys;
  for (const NodeId id : {a, b, c}) {
    if (id == no_node || nodes_[id].keys == keys) continue;
    per_cell |= nodes_[id].keys.size() == keys.size();
    for (const NodeId key : nodes_[id].keys) per_cell |= !keys.has(key);
  }
  const auto in_each_cell = [&] {
    return insert(
        {.form = Form::arithmetic, .op = op, .operands = {in_cells(a), in_cells(b), in_cells(c)}});
  };
  if (per_cell) return in_each_cell();
  Node node{.form = Form::arithmetic,
            .op = op,
            .operands = {spread(a, widest), spread(b, widest), spread(c, widest)}};
  // Results reach a later pass through the host or through the GPU, by the number of ranks. So that
  // the bits are the same, a library's function of them is left to the cells.
  if (has_twin && !has_shells(keys)) node.twin = in_each_cell();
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
  if (has_shells(keys)) {
    throw InputError(
        "a spectrum has no value in a cell; it combines only with numbers, and with results whose "
        "keys it has");
  }
  return insert({.form = Form::lookup, .operands = {id, entry(keys), no_node}, .per_cell = true});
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

NodeId Graph::power(NodeId operand, unsigned axes, NodeId earlier) {
  return insert({.form = Form::power,
                 .operands = {in_cells(operand), earlier, no_node},
                 .index = static_cast<int>(axes),
                 .per_cell = true,
                 .reads_fields = true,
                 .axes = 7});
}

NodeId Graph::result(Reduction reduction, NodeId argument) {
  reduction.value = in_cells(reduction.value);
  reduction.mask = in_cells(reduction.mask);
  if (planes(reduction.keys) != reduction.keys) reduction.entry = entry(reduction.keys);
  if (reduction.power != no_node && margins(reduction.keys) != Index3{}) {
    throw InputError("what is computed from a spectrum has no ghost planes to shift into");
  }
  const auto [known, added] =
      reduction_ids_.try_emplace(reduction, static_cast<int>(reductions_.size()));
  if (added) reductions_.push_back(reduction);
  Node node{.form = Form::result, .operands = {argument, no_node, no_node}, .index = known->second};
  for (const NodeId id : {reduction.value, reduction.second()}) {
    if (id != no_node) node.passes = std::max(node.passes, nodes_[id].passes + 1);
  }
  return keyed(node, reduction.keys);
}

NodeId Graph::stateful(NodeId operand, int index, double value, NodeId condition) {
  return insert({.form = Form::stateful,
                 .operands = {operand, spread(condition, operand), no_node},
                 .index = index,
                 .value = value,
                 .stateful = true});
}

NodeId Graph::rebuild(NodeId id, const std::map<NodeId, NodeId>& replaced) {
  const auto copy = [&](NodeId part) { return replaced.contains(part) ? replaced.at(part) : part; };
  const Node node = nodes_[id];
  const Operands operands{copy(node.operands[0]), copy(node.operands[1]), copy(node.operands[2])};
  const auto [a, b, c] = operands;
  const auto bits = static_cast<unsigned>(node.index);
  switch (node.form) {
    case Form::arithmetic:
      return operate(node.op, a, b, c);
    case Form::power:
      return power(a, bits, b);
    case Form::lookup:
      return in_cells(a);
    case Form::widths:
      return bin_widths(copy(node.index));
    case Form::spread:
      return spread(a, b);
    case Form::collapse:
      return collapse(static_cast<Accumulator>(node.value), a, bits, b);
    case Form::search:
      return search(a, b, holds(nodes_[c].value));
    case Form::result: {
      const Reduction old = reductions_[node.index];
      Keys keys;
      for (const NodeId key : old.keys) keys.add(copy(key));
      return result({old.kind, copy(old.value), copy(old.mask), keys, old.region, copy(old.power)},
                    a);
    }
    default:
      return insert({node.form, node.op, operands, node.index, node.value, node.per_cell, false,
                     node.stateful, node.form == Form::shift});
  }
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
