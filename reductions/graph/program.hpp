#pragma once
// The per-cell part of a graph as straight-line code, with shifts turned into offsets.

#include <array>
#include <vector>

#include "reductions/graph/graph.hpp"

namespace onepass::detail {

using Offset = std::array<int, 3>;

struct Instruction {
  /// What `source` means is given with each.
  enum class Kind : std::uint8_t {
    constant,
    cell_index,  ///< The axis.
    metric,      ///< The axis.
    load,        ///< A position in Program::fields.
    staged,      ///< A position in the list of staged nodes.
    lookup,      ///< The node. Any operand is the entry.
    entry,  ///< The key, whose value is the first operand. Any second is the earlier keys' entry.
    bin,    ///< The graph's bins.
    arithmetic,
  };

  Kind kind = Kind::constant;
  Op op = Op::negate;
  std::array<int, 3> operands{-1, -1, -1};  ///< Earlier instructions.
  int axis = 0;                             ///< cell_index and metric
  int field_index = 0;                      ///< load: a position in Program::fields.
  int staged_index = 0;                     ///< staged: a position in the list of staged nodes.
  NodeId node = no_node;                    ///< lookup: the result that is read. entry: the key.
  int bins = 0;                             ///< bin: its argument for Graph::bins().
  Offset offset{};                          ///< From the current cell.
  double constant = 0;
  Metric metric = {};
  unsigned axes = 0;  ///< A bit for each axis along which it varies.
};

struct Program {
  std::vector<Instruction> code;
  std::vector<int> roots;     ///< The instruction of each root, or -1 for no_node.
  std::vector<int> fields;    ///< Stored fields, in order of first use.
  bool shifts_faces = false;  ///< It reads a field on faces in another cell.
  Offset reach{};             ///< The greatest offset of a load or staged value.
};

/// Nodes in `staged` are read rather than computed. Throws InputError past the limits.
Program lower(const Graph& graph, const std::vector<NodeId>& roots,
              const std::vector<NodeId>& staged = {});

/// The largest expressions of stored fields that are read at neighbouring cells and have no shift
/// inside. Staging them, once a cell in shared memory, saves computing them once a neighbour.
std::vector<NodeId> worth_staging(const Graph& graph, const std::vector<NodeId>& roots);

}  // namespace onepass::detail
