// The graph's keys, and the nodes that turn a result with some keys into one with others.

#include <fmt/core.h>

#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/graph/graph.hpp"

namespace onepass::detail {

NodeId Graph::plane(int axis, int margin) {
  if (margin > max_reach)
    throw InputError(fmt::format("nested derivatives reach past {} cells", max_reach));
  const NodeId index = mesh_->refined(axis) ? metric(axis, Metric::plane) : cell_index(axis);
  return insert(
      {.form = Form::plane, .operands = {index, no_node, no_node}, .axis = axis, .margin = margin});
}

NodeId Graph::bin(NodeId operand, int bins, double lowest, double highest, bool logarithmic) {
  const std::tuple identity{bins, bits_of(lowest), bits_of(highest), logarithmic};
  if (!bins_ids_.contains(identity))
    bins_ids_.emplace(identity, add_bins(make_bins(bins, lowest, highest, logarithmic)));
  return add_bin(operand, bins_ids_.at(identity));
}

NodeId Graph::bin(NodeId operand, Bins bins) {
  const std::vector<double> edges = bins.edges;
  if (!listed_bins_ids_.contains(edges)) listed_bins_ids_.emplace(edges, add_bins(std::move(bins)));
  return add_bin(operand, listed_bins_ids_.at(edges));
}

int Graph::add_bins(Bins bins) {
  edges_ += std::ssize(bins.edges);
  if (edges_ > max_edges)
    throw InputError(fmt::format("the histograms have more than {} edges in all", max_edges));
  bins_.push_back(std::move(bins));
  return static_cast<int>(bins_.size()) - 1;
}

NodeId Graph::add_bin(NodeId operand, int bins) {
  return insert(
      {.form = Form::bin, .operands = {in_cells(operand), no_node, no_node}, .bins = bins});
}

NodeId Graph::slot(NodeId operand, int slots, SlotKind meaning, double spacing) {
  return insert({.form = Form::slot,
                 .operands = {in_cells(operand), no_node, no_node},
                 .slots = slots,
                 .meaning = meaning,
                 .spacing = spacing});
}

NodeId Graph::faces(int axis) {
  return insert({.form = Form::slot,
                 .operands = {cell_index(axis), no_node, no_node},
                 .axis = axis,
                 .slots = static_cast<int>(grid().cells[axis]) + 1,
                 .meaning = SlotKind::faces});
}

NodeId Graph::entry(const Keys& keys) {
  NodeId made = no_node;
  for (const NodeId key : keys) {
    made = made == no_node && nodes_[key].form == Form::bin
               ? key
               : insert({.form = Form::entry, .operands = {key, made, no_node}});
  }
  return made;
}

NodeId Graph::keyed(const NodeSpec& spec, const Keys& keys) {
  const NodeId id = insert(spec);
  Node& made = nodes_[id];
  made.keys = keys;
  made.axes = made.key_axes = 0;
  for (const NodeId key : keys) {
    made.axes |= nodes_[key].axes;
    made.key_axes |= nodes_[key].key_axes;
  }
  return id;
}

NodeId Graph::listed(NodeId key, Metric which, int offset) {
  const NodeId id =
      keyed({.form = Form::listed, .metric = which, .offset = offset, .key = key}, {key});
  const Node& node = nodes_[key];
  const Entries along = entries(key);
  const auto of_entry = [&](std::int64_t i) {
    if (node.form == Form::plane) return mesh_->metric(which, node.axis, i, 0, {1, 1, 1});
    if (i >= along.count) return not_a_number();
    if (which == Metric::plane) return static_cast<double>(i);
    if (node.meaning == SlotKind::faces) {
      if (which == Metric::centre) return mesh_->exact_face(node.axis, i);
      // A face has half of each cell beside it.
      const auto half = [&](std::int64_t cell) {
        return cell < 0 || cell + 1 == along.count
                   ? 0
                   : mesh_->metric(which, node.axis, cell, 0, {1, 1, 1}) / 2;
      };
      return half(i - 1) + half(i);
    }
    if (node.form == Form::slot)
      return node.spacing * (which == Metric::width ? 1 : static_cast<double>(i));
    const std::vector<double>& edges = bins_[node.bins].edges;
    return which == Metric::width ? edges[i + 1] - edges[i] : 0.5 * edges[i] + 0.5 * edges[i + 1];
  };
  std::vector<double>& list = lists_[id];
  while (std::ssize(list) < along.all)
    list.push_back(of_entry(std::ssize(list) - along.first + offset));
  return id;
}

NodeId Graph::moved(NodeId operand, unsigned which, int offset, NodeId key) {
  const Keys from = nodes_[operand].keys;
  Keys keys;
  for (int i = 0; i < from.size(); ++i) keys.add((which >> i & 1U) != 0 ? key : from[i]);
  if (offset == 0 && keys == from) return operand;
  return keyed({.form = Form::moved,
                .operands = {operand, no_node, no_node},
                .offset = offset,
                .key = key,
                .reduced_keys = which},
               keys);
}

NodeId Graph::running_sum(NodeId operand, unsigned which) {
  return insert(
      {.form = Form::running_sum, .operands = {operand, no_node, no_node}, .reduced_keys = which});
}

NodeId Graph::inverse_transform(NodeId real, NodeId imaginary, NodeId key) {
  const Keys from = nodes_[real].keys;
  Keys keys;
  for (int i = 0; i < from.size(); ++i) keys.add(i + 1 < from.size() ? from[i] : key);
  return keyed(
      {.form = Form::inverse_transform, .operands = {real, imaginary, no_node}, .key = key}, keys);
}

NodeId Graph::spread(NodeId operand, NodeId like) {
  if (operand == no_node) return operand;
  const Keys keys = nodes_[like].keys;
  if (nodes_[operand].keys == no_keys || nodes_[operand].keys == keys) return operand;
  return keyed({.form = Form::spread, .operands = {operand, like, no_node}}, keys);
}

NodeId Graph::collapse(Accumulator kind, NodeId operand, unsigned which, NodeId argument) {
  Keys rest;
  for (int i = 0; i < max_keys; ++i) {
    if ((which >> i & 1U) == 0) rest.add(nodes_[operand].keys[i]);
  }
  return keyed({.form = Form::collapse,
                .operands = {operand, argument, no_node},
                .reduced_keys = which,
                .accumulator = kind},
               rest);
}

NodeId Graph::search(NodeId counts, NodeId rank, bool wants_rest) {
  const int last = nodes_[counts].keys.size() - 1;
  Keys rest;
  for (int i = 0; i < last; ++i) rest.add(nodes_[counts].keys[i]);
  return keyed({.form = Form::search,
                .operands = {counts, rank, constant(wants_rest ? 1 : 0)},
                .reduced_keys = 1U << last},
               rest);
}

Entries Graph::entries(NodeId key) const {
  const Node& node = nodes_[key];
  if (node.form == Form::slot) return {0, node.slots, node.slots + 1};
  if (node.form == Form::bin) {
    const int bins = bins_[node.bins].binning.bins;
    return {0, bins, bins + outside_entries};
  }
  const auto margin = static_cast<std::int64_t>(node.margin);
  return {margin, grid().cells[node.axis], grid().cells[node.axis] + 2 * margin};
}

std::int64_t Graph::width(const Keys& keys) const {
  constexpr std::int64_t past_every_limit = std::int64_t{1} << 32;
  std::int64_t product = 1;
  for (const NodeId key : keys) product = std::min(product * entries(key).all, past_every_limit);
  return product;
}

Lattice Graph::lattice(const Keys& keys, unsigned which, bool own) const {
  Lattice made;
  int stride = 1;
  for (int i = keys.size() - 1; i >= 0; --i) {
    const Entries of = entries(keys[i]);
    if ((which >> i & 1U) != 0) {
      made.extents[i] = static_cast<int>(own ? of.count : of.all);
      made.strides[i] = stride;
      made.first += own ? static_cast<int>(of.first) * stride : 0;
    }
    stride *= static_cast<int>(of.all);
  }
  return made;
}

Keys Graph::planes(const Keys& keys) const {
  Keys found;
  for (const NodeId key : keys) {
    if (index_axis(key) != no_axis) found.add(key);
  }
  return found;
}

Keys Graph::loop_keys(const Keys& keys) const {
  const Keys all = planes(keys);
  if (all.size() < 3) return all;
  if (margins(all) != Index3{})
    throw InputError(
        "a result along all three axes has no ghost planes; differentiate its argument");
  return {all[0], all[1]};
}

Index3 Graph::margins(const Keys& keys) const {
  Index3 ghosts{};
  for (const NodeId key : planes(keys)) ghosts[index_axis(key)] = entries(key).first;
  return ghosts;
}

int Graph::axis_of(NodeId key) const {
  return key != no_node && nodes_[key].form == Form::plane ? nodes_[key].axis : no_axis;
}

int Graph::index_axis(NodeId key) const {
  if (key == no_node || !is_off_cells({key})) return axis_of(key);
  const Node& shell = nodes_[nodes_[key].operands[0]];
  return shell.form == Form::cell_index ? shell.axis : no_axis;
}

bool Graph::is_off_cells(const Keys& keys) const {
  return std::any_of(keys.begin(), keys.end(),
                     [&](NodeId key) { return nodes_[key].meaning != SlotKind::numbers; });
}

}  // namespace onepass::detail
