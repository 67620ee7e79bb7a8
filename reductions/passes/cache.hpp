#pragma once
// A value that many passes read, such as a quantile's argument, can be cached: the first of them
// stores it to a scratch field, and the others read that one field in place of several.

#include <map>
#include <vector>

#include "reductions/graph/graph.hpp"

namespace onepass::detail {

/// The per-cell nodes that are worth caching. `roots` has the nodes that are computed in every
/// cell, by the depth of their pass.
std::vector<NodeId> worth_caching(const Graph& graph,
                                  const std::map<int, std::vector<NodeId>>& roots);

/// Builds `root` again with `loads` in place of the cached nodes. It leaves those under a shift,
/// since a scratch field has no ghost cells.
NodeId with_cached_values(Graph& graph, NodeId root, const std::map<NodeId, NodeId>& loads);

}  // namespace onepass::detail
