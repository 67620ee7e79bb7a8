#include "reductions/passes/cache.hpp"

#include <algorithm>
#include <set>

namespace onepass::detail {
namespace {

/// Whether a node's operands are read in its own cell.
bool is_local(const Node& node) {
  return node.reads_fields && node.form != Form::shift && node.form != Form::lookup &&
         node.form != Form::power;
}

std::set<int> fields_read(const Graph& graph, const std::vector<NodeId>& roots) {
  std::set<int> fields;
  for (const NodeId id : graph.closure(roots, false, [&](NodeId n) { return graph[n].per_cell; })) {
    if (graph[id].form == Form::field) fields.insert(graph[id].field);
  }
  return fields;
}

}  // namespace

std::vector<NodeId> worth_caching(const Graph& graph,
                                  const std::map<int, std::vector<NodeId>>& roots) {
  // For each of the largest values that an earlier pass could have computed, who reads it later.
  std::map<NodeId, std::set<int>> readers;
  for (const auto& [pass_depth, own] : roots) {
    const int depth = pass_depth;
    const auto is_new = [&](NodeId id) {
      return depth > 0 && is_local(graph[id]) && graph[id].passes == depth;
    };
    for (const NodeId id : graph.closure(own, false, is_new)) {
      for (const NodeId operand : graph[id].operands) {
        if (operand != no_node && graph[operand].reads_fields && graph[operand].passes < depth)
          readers[operand].insert(depth);
      }
    }
  }
  std::vector<NodeId> values;
  for (const auto& [id, depths] : readers) {
    // A key is not cached, since the nodes that use it need to know its bins.
    const bool is_value = graph[id].form == Form::arithmetic || graph[id].form == Form::shift;
    if (is_value && std::ssize(depths) >= tuning::passes_worth_a_cache &&
        (graph[id].shifts || fields_read(graph, {id}).size() > 1)) {
      values.push_back(id);
    }
  }
  const bool pays = std::ranges::any_of(values, [&](NodeId id) { return graph[id].shifts; }) ||
                    values.size() < fields_read(graph, values).size();
  return pays && std::ssize(values) <= tuning::most_cached_values ? values : std::vector<NodeId>{};
}

NodeId with_cached_values(Graph& graph, NodeId root, const std::map<NodeId, NodeId>& loads) {
  return graph.rewrite(root, loads, [&](NodeId id) { return is_local(graph[id]); });
}

}  // namespace onepass::detail
