#pragma once
// The per-cell part of a graph as straight-line code, with derivatives written out as differences.

#include <array>
#include <vector>

#include "reductions/graph.hpp"

namespace onepass::detail {

using Offset = std::array<int, 3>;

struct Instruction {
  /// What `source` means is given with each.
  enum class Kind : std::uint8_t {
    constant,
    uniform,     ///< A node with one value in all cells.
    profile,     ///< A node with one value a plane.
    cell_index,  ///< The axis.
    load,        ///< A position in Program::fields.
    staged,      ///< A position in the list of staged nodes.
    arithmetic,
  };

  Kind kind = Kind::constant;
  Op op = Op::negate;
  std::array<int, 3> operands{-1, -1, -1};  ///< Earlier instructions.
  int source = 0;
  Offset offset{};  ///< From the current cell.
  double value = 0;
};

struct Program {
  std::vector<Instruction> code;
  std::vector<int> roots;   ///< The instruction of each root, or -1 for no_node.
  std::vector<int> fields;  ///< Stored fields, in order of first use.
  Offset reach{};           ///< The greatest offset of a load or staged value.
};

constexpr int max_instructions = 100000;
constexpr int max_reach = 32;

/// Nodes in `staged` are read rather than computed. Throws InputError past the limits above.
Program lower(const Graph& graph, const std::vector<NodeId>& roots,
              const std::vector<NodeId>& staged = {});

/// The largest expressions of stored fields that derivatives read at neighbouring cells and that
/// have no derivative inside. Computing them once a cell saves doing so once a neighbour.
std::vector<NodeId> worth_staging(const Graph& graph, const std::vector<NodeId>& roots);

}  // namespace onepass::detail
