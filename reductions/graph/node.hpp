#pragma once
// A node of the graph: one operation, with what follows from its operands.

#include <array>
#include <tuple>

#include "reductions/graph/keys.hpp"
#include "reductions/mesh/mesh.hpp"

namespace onepass::detail {

using Operands = std::array<NodeId, 3>;

/// What a spectrum does along each axis. Both members have a bit for each axis.
struct ModeAxes {
  unsigned transformed = 0;
  /// The axes along which it only adds up the power, with equal weights. The power of several cells
  /// may therefore be added up before the pass over the modes, which then has fewer to visit.
  unsigned summed = 0;

  auto operator<=>(const ModeAxes&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// What a node takes of each Fourier mode. The operand of an imaginary part is the real part.
enum class ModePart : std::uint8_t { power, real, imaginary };

/// What the slots of a key stand for. A cell can look up only those that are plain numbers.
enum class SlotKind : std::uint8_t { numbers, wavenumbers, distances, faces, points, ids };

/// The steps by which a row reads the grid. The first two take its position, as a BoxNode measures
/// it. The others take that block as operand 0, and are the functions of Locator.
enum class GridRead : std::uint8_t {
  own_block,
  nearby_block,
  cell,     ///< The index of the cell that holds operand 1.
  metric,   ///< Of the cell whose index is operand 1.
  address,  ///< One axis's term in the address of a field's value, for the index in operand 1.
  value,    ///< Of a field, at the sum of the addresses in operands 1 and 2.
};

/// What a node computes. Each form uses the members whose comments name it, and leaves the others.
struct NodeSpec {
  Form form = Form::constant;
  Op op = Op::negate;  ///< arithmetic
  Operands operands{no_node, no_node, no_node};

  double constant = 0;  ///< constant
  int input = 0;        ///< input: its position among a sample's numbers.
  int field = 0;        ///< field, column and grid_read: its position among the fields or columns.
  int set = no_set;     ///< column, and a slot of points or ids
  GridRead read = {};   ///< grid_read, which also uses `axis` and `metric`.
  bool on_faces = false;  ///< field
  /// field and grid_read: how many passes must run before it has values, as after a sort.
  int filled_after = 0;
  int axis = 0;             ///< cell_index, metric, shift, plane, and a slot of faces
  bool periodic = false;    ///< cell_index: see Graph::cell_index().
  Metric metric = {};       ///< metric and listed
  int offset = 0;           ///< shift: in cells. listed and moved: in entries.
  ModeAxes mode_axes = {};  ///< power
  ModePart part = {};       ///< power
  /// plane: the ghost planes at each end. An address's index lies from `offset` to `offset +
  /// margin` cells from the row's own.
  int margin = 0;
  int bins = 0;           ///< bin: its argument for Graph::bins(). A slot of ids: for ids().
  int slots = 0;          ///< slot: how many. That number itself stands for "outside".
  SlotKind meaning = {};  ///< slot
  double spacing = 0;     ///< slot: the step from one wavenumber or distance to the next.
  int reduction = 0;      ///< result: its argument for Graph::reduction().
  NodeId key =
      no_node;  ///< listed, moved and inverse_transform: the key that it has along that dimension.
  unsigned reduced_keys = 0;  ///< The keys of operand 0 that it works along, with a bit for each.
  Accumulator accumulator = {};     ///< collapse
  TimeFunction time_function = {};  ///< time_function

  /// Nodes are merged if these are equal.
  [[nodiscard]] auto identity() const {
    const TimeFunction& time = time_function;
    return std::tuple(operands[0], operands[1], operands[2], form, op, bits_of(constant), input,
                      field, axis, periodic, metric, offset, mode_axes, part, margin, bins, slots,
                      bits_of(spacing), meaning, reduction, key, reduced_keys, accumulator,
                      time.kind, time.resets, time.over_windows, time.owner, bits_of(time.from),
                      set, read, filled_after);
  }
};

struct Node : NodeSpec {
  /// It varies from cell to cell. Its operands are then per-cell or constant, unless it is a
  /// lookup.
  bool per_cell = false;
  bool reads_fields = false;  ///< In its own cell or a neighbour, and not through a reduction.
  bool of_rows = false;       ///< It is per-cell, and computed from the column of a set.
  bool over_time = false;     ///< It is computed from a time function.
  bool shifts = false;        ///< It is computed from a shift.
  unsigned axes = 0;          ///< A bit for each axis along which it varies.
  unsigned key_axes = 0;      ///< A bit for each axis along which it is a profile, or looks one up.
  Keys keys = no_keys;        ///< The dimensions of a result. A per-cell node has none.
  int passes = 0;             ///< How many must finish before it can be evaluated.

  /// A cell normally looks a result up. This is set where the cell must instead compute it from the
  /// results that it is made of; Graph::operate() says why.
  NodeId per_cell_form = no_node;
  /// A per-cell node may take another form near walls, as a derivative does. Then `interior` is the
  /// simpler node that equals it in all cells at least `wall_depth` cells from every wall.
  NodeId interior = no_node;
  std::array<int, 3> wall_depth{};
};

}  // namespace onepass::detail
