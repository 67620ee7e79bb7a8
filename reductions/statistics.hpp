#pragma once
// The reductions that users ask for, built from the accumulators that back ends have.

#include "reductions/graph.hpp"

namespace onepass::detail {

/// What a reduction runs over.
struct Over {
  NodeId value = no_node;
  NodeId where = no_node;
  NodeId weight = no_node;
  int axis = no_axis;
  std::int64_t length = -1;  ///< Of a lazy chain's arrays, which have no grid.
};

constexpr int max_histogram_bins = 65536;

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

/// These two throw InputError for edges that do not rise and for a point outside the domain.
NodeId histogram(Graph& graph, const Over& over, int bins, double lowest, double highest,
                 bool logarithmic);
NodeId probe(Graph& graph, const Over& over, const Point3& point);

}  // namespace statistics
}  // namespace onepass::detail
