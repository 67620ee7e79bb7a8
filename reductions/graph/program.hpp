#pragma once
// The per-cell part of a graph as straight-line code, with shifts turned into offsets.

#include <array>
#include <vector>

#include "reductions/graph/graph.hpp"

namespace onepass::detail {

using Offset = std::array<int, 3>;

/// One operation on a cell. A member whose comment names some kinds is used only by those.
struct Instruction {
  enum class Kind : std::uint8_t {
    constant,
    cell_index,
    metric,
    load,
    staged,  ///< Reads a value from a tile.
    lookup,  ///< Reads a result. Operand 0, if any, selects the entry.
    entry,   ///< Operand 0 is a key's value. Operand 1, if any, is the entry under earlier keys.
    bin,
    arithmetic,
    grid_read,
  };

  Kind kind = Kind::constant;
  Op op = Op::negate;
  std::array<int, 3> operands{-1, -1, -1};  ///< Positions of earlier instructions.
  int axis = 0;                             ///< cell_index and metric
  int field_index = 0;                      ///< load: a position in Program::fields.
  int staged_index = 0;                     ///< staged: a position in the list of staged nodes.
  NodeId node = no_node;                    ///< lookup: the result that is read. entry: the key.
  int bins = 0;                             ///< bin: its argument for Graph::bins().
  Offset offset{};                          ///< From the current cell.
  double constant = 0;
  Metric metric = {};
  unsigned axes = 0;        ///< A bit for each axis along which it varies.
  NodeId source = no_node;  ///< The node that it computes.
};

struct Program {
  std::vector<Instruction> code;
  std::vector<int> roots;     ///< The instruction of each root, or -1 for no_node.
  std::vector<int> fields;    ///< Stored fields or a set's columns, in order of first use.
  int set = no_set;           ///< Whose columns those are, if they are.
  bool shifts_faces = false;  ///< Whether it reads a face-centred field at an offset.
  Offset reach{};             ///< The greatest offset of a load or staged value.
};

/// Turns the per-cell nodes under `roots` into a program. Nodes in `staged` are read from a tile,
/// and not computed. Throws InputError if the program exceeds a limit.
Program lower(const Graph& graph, const std::vector<NodeId>& roots,
              const std::vector<NodeId>& staged = {});

/// The largest expressions of stored fields that are read at neighbouring cells and contain no
/// shift. A tile stages them: it computes them once for each cell, and not once for each neighbour.
std::vector<NodeId> worth_staging(const Graph& graph, const std::vector<NodeId>& roots);

}  // namespace onepass::detail
