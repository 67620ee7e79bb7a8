// The graph's nodes for the rows of a set.

#include <fmt/core.h>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"
#include "reductions/graph/quantity.hpp"

namespace onepass::detail {

NodeId Graph::column(int set, int column) {
  return insert({.form = Form::column, .field = column, .set = set});
}

NodeId Graph::grid_read(NodeSpec spec) {
  spec.form = Form::grid_read;
  return insert(spec);
}

NodeId Graph::row_key(int set, NodeId number, int slots, const std::vector<Bits>& ids) {
  const auto list = static_cast<int>(std::ranges::find(ids_, ids) - ids_.begin());
  if (list == std::ssize(ids_)) ids_.push_back(ids);
  return insert({.form = Form::slot,
                 .operands = {number, no_node, no_node},
                 .set = set,
                 .bins = list,
                 .slots = slots,
                 .meaning = ids.empty() ? SlotKind::points : SlotKind::ids,
                 .spacing = 1});
}

NodeId Graph::with_operands(NodeId id, const Operands& operands) {
  NodeSpec spec = nodes_[id];
  spec.operands = operands;
  return insert(spec);
}

NodeId Graph::row_position(int set, int axis) {
  const RowSet& rows = sets.at(set);
  if (rows.position[axis] == no_node) {
    throw InputError(fmt::format("{} has no column {}, which is needed to place it in the grid",
                                 quote(rows.name), axis_names[axis]));
  }
  Quantity x(*this, rows.position[axis]);
  const double lower = grid().lower[axis];
  const double upper = grid().upper[axis];
  if (rows.is_listed()) {
    // The end of a line that is meant to lie on the domain's edge may miss it by round-off.
    const Quantity nearest =
        detail::operate(Op::minimum, detail::operate(Op::maximum, x, lower), upper);
    x = select(detail::operate(Op::abs, x - nearest) <= mesh_->round_off(axis), nearest, x);
  }
  if (!mesh_->wraps(axis)) return x;
  const Quantity turns = detail::operate(Op::floor, (x - lower) / (upper - lower));
  const Quantity wrapped = detail::operate(Op::maximum, x - turns * (upper - lower), lower);
  return select(x < lower || x > upper, detail::operate(Op::minimum, wrapped, upper), x);
}

NodeId Graph::row_plane(int set, int axis) {
  const NodeId x = row_position(set, axis);
  const auto planes = static_cast<int>(grid().cells[axis]);
  if (!mesh_->stretched(axis)) return bin(x, planes, grid().lower[axis], grid().upper[axis], false);
  std::vector<double> edges;
  for (int i = 0; i <= planes; ++i) edges.push_back(mesh_->exact_face(axis, i));
  return bin(x, make_bins(std::move(edges)));
}

/// Where a cell would take its own plane, as a key or to look up a profile, a row takes the plane
/// in which it lies.
NodeId Graph::in_rows(NodeId root, int set) {
  std::map<NodeId, NodeId> made;
  const auto copy = [&](NodeId id) { return made.contains(id) ? made.at(id) : id; };
  const auto per_cell = [&](NodeId id) { return nodes_[id].per_cell; };
  for (const NodeId id : closure({root}, false, per_cell)) {
    const Node node = nodes_[id];
    Operands operands = node.operands;
    std::ranges::transform(operands, operands.begin(), copy);
    if (node.form == Form::plane && !node.of_rows) operands[0] = row_plane(set, node.axis);
    if (operands == node.operands) continue;
    Quantity value(*this, with_operands(id, operands));
    for (const NodeId key : node.form == Form::lookup ? nodes_[operands[0]].keys : no_keys) {
      if (const int axis = axis_of(key); axis != no_axis) {
        const Quantity plane(*this, row_plane(set, axis));
        value = select(plane < static_cast<double>(grid().cells[axis]), value, not_a_number());
      }
    }
    made[id] = value;
  }
  for (const NodeId id : closure({copy(root)}, false, per_cell)) {
    const Node& node = nodes_[id];
    const bool is_leaf = node.operands[0] == no_node;
    if (node.form == Form::shift || (is_leaf && node.set != set)) {
      throw InputError(fmt::format(
          "a result whose bins are those of the grid, or of another set, has no value in {}",
          quote(sets.at(set).name)));
    }
  }
  return copy(root);
}

void Graph::adapt_to_rows(Reduction& reduction) {
  const int set = reduction.region.set;
  reduction.value = in_rows(reduction.value, set);
  reduction.mask = in_rows(reduction.mask, set);
  reduction.entry = in_rows(entry(reduction.keys), set);
  if (reduction.mask == no_node) return;
  // The last entry is outside every key.
  const auto last = static_cast<int>(width(reduction.keys) - 1);
  reduction.entry =
      entry({slot(operate(Op::select, reduction.mask, reduction.entry, constant(last)), last)});
}

}  // namespace onepass::detail
