#include "reductions/graph/graph.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

#define ONEPASS_DESCRIBE(name, operands, value) std::pair{#name, operands},
constexpr std::array all_operations{ONEPASS_OPERATIONS(ONEPASS_DESCRIBE)};
constexpr std::array basic_operations{ONEPASS_BASIC_OPERATIONS(ONEPASS_DESCRIBE)};
#undef ONEPASS_DESCRIBE

/// It takes those members in which many nodes may differ.
std::uint64_t hash_of_identity(const NodeSpec& spec) {
  std::uint64_t hash = hash_of(bits_of(spec.constant), static_cast<std::uint64_t>(spec.op));
  for (const int member :
       {spec.operands[0], spec.operands[1], spec.operands[2], spec.input, spec.field, spec.offset,
        spec.bins, spec.reduction, spec.key, spec.time_function.owner})
    hash = hash_of(static_cast<std::uint64_t>(member), hash);
  return hash;
}

}  // namespace

bool is_basic(Op op) { return static_cast<std::size_t>(op) < basic_operations.size(); }
const char* name_of(Op op) { return all_operations[static_cast<std::size_t>(op)].first; }
int operand_count(Op op) { return all_operations[static_cast<std::size_t>(op)].second; }

NodeId Graph::insert(const NodeSpec& spec) {
  const std::uint64_t hash = hash_of_identity(spec);
  for (auto [known, end] = node_ids_.equal_range(hash); known != end; ++known) {
    if (nodes_[known->second].identity() == spec.identity()) return known->second;
  }
  const NodeId added = size();
  node_ids_.emplace(hash, added);
  const auto is = [&](auto... forms) { return ((spec.form == forms) || ...); };
  const bool along_axis = is(Form::cell_index, Form::metric);
  Node node{spec};
  node.of_rows = is(Form::column, Form::grid_read);
  node.reads_fields = node.of_rows || is(Form::field, Form::power);
  node.per_cell = node.reads_fields || along_axis || is(Form::bin, Form::slot, Form::lookup);
  node.over_time = is(Form::time_function);
  node.shifts = is(Form::shift);
  node.axes = node.reads_fields ? 7 : along_axis ? 1U << spec.axis : 0;
  node.key_axes = is(Form::plane) ? 1U << spec.axis : 0;
  node.passes = spec.filled_after;
  if (is(Form::result)) {
    const Reduction& reduction = reductions_[spec.reduction];
    for (const NodeId id : {reduction.value, reduction.second()}) {
      if (id != no_node) node.passes = std::max(node.passes, nodes_[id].passes + 1);
    }
  }
  for (const NodeId id : node.operands) {
    if (id == no_node) continue;
    const Node& operand = nodes_[id];
    node.per_cell |= operand.per_cell;
    node.reads_fields |= operand.reads_fields;
    node.of_rows |= operand.of_rows;
    node.over_time |= operand.over_time;
    node.shifts |= operand.shifts;
    node.axes |= operand.axes;
    node.key_axes |= operand.key_axes;
    node.passes = std::max(node.passes, operand.passes);
    if (operand.keys != no_keys) node.keys = operand.keys;
  }
  if (node.per_cell) node.keys = no_keys;
  nodes_.push_back(node);
  // A power is computed from a whole field, so its modes have no walls.
  if (node.per_cell && node.form != Form::power && !wall_conditions_.empty()) find_interior(added);
  return added;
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
    NodeSpec spec = node;
    spec.operands = within;
    simpler = insert(spec);
  }
  if (node.form == Form::shift && depth[node.axis] > 0) depth[node.axis] += std::abs(node.offset);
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

NodeId Graph::constant(double value) { return insert({.constant = canonical(value)}); }

NodeId Graph::input(int position) { return insert({.form = Form::input, .input = position}); }

NodeId Graph::field(int field, int filled_after, bool on_faces) {
  return insert(
      {.form = Form::field, .field = field, .on_faces = on_faces, .filled_after = filled_after});
}

NodeId Graph::cell_index(int axis, bool periodic) {
  return insert({.form = Form::cell_index, .axis = axis, .periodic = periodic});
}

NodeId Graph::metric(int axis, Metric which) {
  return insert({.form = Form::metric, .axis = axis, .metric = which});
}

NodeId Graph::operate(Op op, NodeId a, NodeId b, NodeId c) {
  const auto known = [&](NodeId id) { return id == no_node || nodes_[id].form == Form::constant; };
  const auto value = [&](NodeId id) { return id == no_node ? 0.0 : nodes_[id].constant; };
  if (op == Op::power && known(b) && std::abs(value(b)) < 0x1p31 &&
      value(b) == std::floor(value(b))) {
    return whole_power(a, static_cast<std::int64_t>(value(b)));
  }
  if (known(a) && known(b) && known(c)) return constant(apply(op, value(a), value(b), value(c)));
  if ((op == Op::add || op == Op::multiply) && b < a) std::swap(a, b);

  bool per_cell = false;
  bool cells_compute_it = false;
  NodeId widest = a;
  for (const NodeId id : {a, b, c}) {
    if (id == no_node) continue;
    const Node& operand = nodes_[id];
    per_cell |= operand.per_cell;
    cells_compute_it |= operand.per_cell_form != no_node || (operand.passes > 0 && !is_basic(op));
    if (operand.keys.size() > nodes_[widest].keys.size()) widest = id;
  }
  // A result is repeated along the keys that it lacks. Results that each have a key which the other
  // lacks can be combined only cell by cell.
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
  const Operands operands{spread(a, widest), spread(b, widest), spread(c, widest)};
  // A result reaches a later pass through the host or, on one rank, through the GPU. A maths
  // library's function of it would round differently on those two ways. So where cells use such a
  // function, they compute it themselves, and the bits do not depend on the number of ranks.
  const NodeId per_cell_form = cells_compute_it && !is_off_cells(keys) ? in_each_cell() : no_node;
  const NodeId id = insert({.form = Form::arithmetic, .op = op, .operands = operands});
  nodes_[id].per_cell_form = per_cell_form;
  return id;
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
  if (nodes_[id].per_cell_form != no_node) return nodes_[id].per_cell_form;
  const Keys keys = nodes_[id].keys;
  if (is_off_cells(keys)) {
    throw InputError(
        "values(), a profile on faces, a correlation or a spectrum has no value in a cell; it "
        "combines only with numbers, and with results whose keys it has, and over= reduces its "
        "entries");
  }
  return insert({.form = Form::lookup, .operands = {id, entry(keys), no_node}});
}

NodeId Graph::shift(NodeId operand, int axis, int cells) {
  operand = in_cells(operand);
  if (cells == 0 || (nodes_[operand].axes >> axis & 1U) == 0) return operand;
  return insert({.form = Form::shift,
                 .operands = {operand, no_node, no_node},
                 .axis = axis,
                 .offset = cells});
}

NodeId Graph::power(NodeId operand, const ModeAxes& axes, NodeId earlier, ModePart part) {
  const NodeId id = insert({.form = Form::power,
                            .operands = {in_cells(operand), earlier, no_node},
                            .mode_axes = axes,
                            .part = part});
  powers_.try_emplace(id, static_cast<int>(powers_.size()));
  return id;
}

NodeId Graph::result(Reduction reduction, NodeId argument) {
  reduction.value = in_cells(reduction.value);
  reduction.mask = in_cells(reduction.mask);
  if (reduction.region.set != no_set) {
    adapt_to_rows(reduction);
  } else if (loop_keys(reduction.keys) != reduction.keys) {
    reduction.entry = entry(reduction.keys);
  }
  for (const NodeId id : {reduction.value, reduction.second()}) {
    if (id != no_node && nodes_[id].of_rows && reduction.region.set == no_set)
      throw InputError("a result whose bins are those of a set has no value in a cell");
  }
  if (reduction.power != no_node && margins(reduction.keys) != Index3{}) {
    throw InputError("what is computed from a spectrum has no ghost planes to shift into");
  }
  const auto [known, added] =
      reduction_ids_.try_emplace(reduction, static_cast<int>(reductions_.size()));
  if (added) reductions_.push_back(reduction);
  return keyed(
      {.form = Form::result, .operands = {argument, no_node, no_node}, .reduction = known->second},
      reduction.keys);
}

NodeId Graph::time_function(NodeId operand, const TimeFunction& function, NodeId has_value) {
  return insert({.form = Form::time_function,
                 .operands = {operand, spread(has_value, operand), no_node},
                 .time_function = function});
}

NodeId Graph::rebuild(NodeId id, const std::map<NodeId, NodeId>& replaced) {
  const auto copy = [&](NodeId part) { return replaced.contains(part) ? replaced.at(part) : part; };
  NodeSpec spec = nodes_[id];
  std::ranges::transform(spec.operands, spec.operands.begin(), copy);
  const auto [a, b, c] = spec.operands;
  switch (spec.form) {
    case Form::arithmetic:
      return operate(spec.op, a, b, c);
    case Form::power:
      return power(a, spec.mode_axes, b, spec.part);
    case Form::lookup:
      return in_cells(a);
    case Form::listed:
      return listed(copy(spec.key), spec.metric, spec.offset);
    case Form::moved:
      return moved(a, spec.reduced_keys, spec.offset, copy(spec.key));
    case Form::running_sum:
      return running_sum(a, spec.reduced_keys);
    case Form::inverse_transform:
      return inverse_transform(a, b, copy(spec.key));
    case Form::spread:
      return spread(a, b);
    case Form::collapse:
      return collapse(spec.accumulator, a, spec.reduced_keys, b);
    case Form::search:
      return search(a, b, holds(nodes_[c].constant));
    case Form::result: {
      const Reduction old = reductions_[spec.reduction];
      Keys keys;
      for (const NodeId key : old.keys) keys.add(copy(key));
      return result({old.kind, copy(old.value), copy(old.mask), keys, old.region, copy(old.power)},
                    a);
    }
    default:
      return insert(spec);
  }
}

NodeId Graph::rewrite(NodeId root, std::map<NodeId, NodeId> replaced,
                      const std::function<bool(NodeId)>& enters) {
  const auto passes = [&](NodeId id) { return !replaced.contains(id) && enters(id); };
  for (const NodeId id : closure({root}, true, passes)) {
    const NodeId made = rebuild(id, replaced);
    replaced[id] = made;
    if (made != id && nodes_[id].form == Form::time_function) originals.try_emplace(made, id);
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
      roots.insert(roots.end(),
                   {reductions_[node.reduction].value, reductions_[node.reduction].second()});
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace onepass::detail
