#pragma once

#include <string>
#include <vector>

#include "onepass/column_view.hpp"
#include "reductions/graph/keys.hpp"

namespace onepass::detail {

/// What the graph knows of a set of particles or points. A node that does not apply is no_node.
struct RowSet {
  std::string name;
  std::vector<ColumnType> types;  ///< Of its columns.
  int order = 2;                  ///< How many values along each axis an interpolation takes.
  std::array<NodeId, 3> position{no_node, no_node, no_node};
  NodeId valid = no_node;  ///< The condition for a row to count.
  /// What tells the rows apart: an id or a point's number. One of 64 bits is in two halves, of
  /// which this is the upper.
  NodeId id = no_node;
  NodeId lower_id = no_node;
  ColumnType id_type = ColumnType::float64;

  // The rest is for points. Every rank has all of them, and counts those that lie in its blocks.
  std::vector<std::vector<double>> columns = {};
  Keys numbering = no_keys;  ///< The keys that give each point an entry.
  NodeId measure = no_node;  ///< The length or area that a point stands for.

  [[nodiscard]] bool is_listed() const { return numbering != no_keys; }
};

}  // namespace onepass::detail
