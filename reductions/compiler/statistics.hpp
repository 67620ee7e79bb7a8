#pragma once
// The reductions that users ask for, built from the accumulators that back ends have.

#include "reductions/compiler/graph.hpp"

namespace onepass::detail {

/// What a reduction runs over.
struct Over {
  NodeId value = no_node;
  NodeId where = no_node;
  NodeId weight = no_node;
  Keys keys = no_keys;
  Region region = {};
};

namespace statistics {

NodeId sum(Graph& graph, const Over& over);
NodeId integral(Graph& graph, const Over& over);
NodeId mean(Graph& graph, const Over& over);
NodeId rms(Graph& graph, const Over& over);
NodeId min(Graph& graph, const Over& over);
NodeId max(Graph& graph, const Over& over);
NodeId count(Graph& graph, const Over& over);
NodeId any(Graph& graph, const Over& over);
NodeId all(Graph& graph, const Over& over);
NodeId variance(Graph& graph, const Over& over);
NodeId stddev(Graph& graph, const Over& over);
NodeId skewness(Graph& graph, const Over& over);
NodeId kurtosis(Graph& graph, const Over& over);

struct Extreme {
  NodeId value;
  NodeId cell;  ///< ix + nx (iy + ny iz), or -1.
};
Extreme argmin(Graph& graph, const Over& over);
Extreme argmax(Graph& graph, const Over& over);

/// Throws InputError for a point outside the domain.
NodeId probe(Graph& graph, Over over, const Point3& point);

}  // namespace statistics
}  // namespace onepass::detail
