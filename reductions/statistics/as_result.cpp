// Evaluates a per-cell expression once for each entry of the results in it. A lookup of a profile
// becomes that profile, a coordinate becomes its list, and a shift moves them along their planes.
// So ddy(U) has the same stencil, ghost planes and walls as it has in a cell.

#include <fmt/core.h>

#include <set>

#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/statistics/keyed_results.hpp"

namespace onepass::detail::statistics {
namespace {

/// A node in the cell at an offset.
using Part = std::pair<NodeId, Index3>;

Part operand_of(const Node& node, int which, Index3 offset) {
  if (node.form == Form::shift) offset[node.axis] += node.offset;
  return {node.operands[which], offset};
}

/// What a node is computed from, down to its lookups. It is empty if that includes a field.
std::set<Part> parts_below(const Graph& graph, NodeId root) {
  std::set<Part> parts;
  for (std::vector<Part> open{{root, {}}}; !open.empty();) {
    const auto [id, offset] = open.back();
    open.pop_back();
    if (id == no_node || !parts.insert({id, offset}).second) continue;
    const Node& node = graph[id];
    const bool is_composed = node.form == Form::arithmetic || node.form == Form::shift;
    const bool is_known = node.form == Form::constant || node.form == Form::cell_index ||
                          (node.form == Form::metric && node.metric != Metric::level &&
                           node.metric != Metric::even_volume);
    if (!is_composed && !is_known && node.form != Form::lookup) return {};
    if (parts.size() > max_instructions)
      throw InputError(fmt::format("it takes more than {} operations", max_instructions));
    for (int i = 0; i < 3 && is_composed; ++i) open.push_back(operand_of(node, i, offset));
  }
  return parts;
}

/// A result at an offset, without ghost planes. It is no_node if the neighbour lies in another bin.
NodeId at_offset(Graph& graph, NodeId result, const Index3& offset) {
  const Keys keys = graph[result].keys;
  for (int i = 0; i < keys.size(); ++i) {
    const int axis = graph.axis_of(keys[i]);
    if (axis == no_axis && offset != Index3{}) return no_node;
    if (axis != no_axis)
      result = graph.moved(result, 1U << i, static_cast<int>(offset[axis]), graph.plane(axis));
  }
  return result;
}

/// An index or a position, for each of the faces that are a result's key.
NodeId on_faces(Graph& graph, const Node& node, NodeId faces) {
  if (node.form == Form::metric)
    return node.metric == Metric::centre ? graph.listed(faces, node.metric) : no_node;
  // A uniform axis computes its position from the index that does not wrap.
  return Quantity(graph, graph.listed(faces, Metric::plane)) - (node.periodic ? 0.0 : 0.5);
}

bool fits_into(const Keys& part, const Keys& whole) {
  return part == whole || (part.size() < whole.size() &&
                           std::ranges::all_of(part, [&](NodeId key) { return whole.has(key); }));
}

}  // namespace

NodeId as_result(Graph& graph, NodeId root, NodeId like) {
  if (!graph[root].per_cell) return root;
  const std::set<Part> parts = parts_below(graph, root);
  std::map<Part, NodeId> made;
  NodeId widest = like;
  for (const auto& [id, offset] : parts) {
    const Node node = graph[id];
    if (node.form == Form::arithmetic || node.form == Form::shift) continue;
    NodeId& leaf = made[{id, offset}];
    if (node.form == Form::constant) {
      leaf = id;
    } else if (node.form == Form::lookup) {
      leaf = at_offset(graph, node.operands[0], offset);
      if (leaf == no_node) return root;
      const int most = widest == no_node ? 0 : graph[widest].keys.size();
      if (like == no_node && graph[leaf].keys.size() > most) widest = leaf;
    } else if (const NodeId faces = graph.faces(node.axis);
               like != no_node && graph[like].keys.has(faces)) {
      leaf = on_faces(graph, node, faces);
      if (leaf == no_node || offset != Index3{}) return root;
    } else {
      leaf = graph.listed(graph.plane(node.axis),
                          node.form == Form::metric ? node.metric : Metric::plane,
                          static_cast<int>(offset[node.axis]));
    }
  }
  const auto fits = [&](const auto& leaf) {
    return fits_into(graph[leaf.second].keys, graph[widest].keys);
  };
  if (parts.empty() || widest == no_node || !std::ranges::all_of(made, fits)) return root;
  for (const Part& part : parts) {
    const Node node = graph[part.first];
    if (made.contains(part)) continue;
    Operands operands{no_node, no_node, no_node};
    std::set<Keys> kinds{no_keys};
    for (int i = 0; i < 3 && node.operands[i] != no_node; ++i) {
      operands[i] = made.at(operand_of(node, i, part.second));
      kinds.insert(graph[operands[i]].keys);
    }
    for (NodeId& operand : operands)
      operand = kinds.size() > 2 ? graph.spread(operand, widest) : operand;
    made[part] = node.form == Form::shift
                     ? operands[0]
                     : graph.operate(node.op, operands[0], operands[1], operands[2]);
  }
  return graph.spread(made.at({root, {}}), widest);
}

}  // namespace onepass::detail::statistics
