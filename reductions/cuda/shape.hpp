#pragma once

#include <string>
#include <vector>

#include "onepass/view.hpp"
#include "reductions/plan.hpp"

namespace onepass::detail {

/// The body of the struct that kernel/run.cuh runs for one group, and what it leaves open.
struct Shape {
  std::string body;  ///< Refers to constants as k0, k1 and so on.
  std::vector<double> constants;
  std::vector<int> bindings;
  int shared_bytes = 0;
  bool tiled = false;
  double cost = 1;
};

/// Appends the edges of the group's histograms to `edges`, the start of the table of constants.
Shape write_shape(const Graph& graph, const Pass& pass, const Group& group, Sums sums,
                  const std::vector<Type>& types, int shared_limit, std::vector<double>& edges);

}  // namespace onepass::detail
