#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "reductions/base/blocks.hpp"
#include "reductions/compiler/binning.hpp"
#include "reductions/compiler/formula.hpp"

namespace onepass::detail {

int operand_count(Op op);
const char* name_of(Op op);

using NodeId = int;
constexpr NodeId no_node = -1;
constexpr int no_axis = -1;
using Operands = std::array<NodeId, 3>;

/// What divides the cells among the entries of a result: none, one or two nodes, each a cell_index
/// or a bin. The last varies fastest. A profile has an axis for its key, and a histogram has bins.
using Keys = std::array<NodeId, 2>;
constexpr Keys no_keys{no_node, no_node};

struct Node {
  Form form = Form::constant;
  Op op = Op::negate;
  Operands operands{no_node, no_node, no_node};
  int index = 0;
  double value = 0;

  // The rest follows from the above. The operands of a per-cell node are per-cell or constant,
  // unless it is a lookup.
  bool per_cell = false;
  bool reads_fields = false;  ///< In its own cell or a neighbour, not through a reduction.
  bool stateful = false;
  bool shifts = false;
  unsigned axes = 0;      ///< A bit for each axis along which it varies.
  Keys keys = no_keys;    ///< None if it is per-cell.
  int passes = 0;         ///< How many must finish before this can be evaluated.
  NodeId twin = no_node;  ///< Stands for it in cells, if a lookup will not do: see operate().
};

/// Values that one kind of accumulator gathers, into an entry for each key.
struct Reduction {
  Accumulator kind = Accumulator::Sum;
  NodeId value = no_node;
  NodeId mask = no_node;  ///< For LeastCell; the others select through their value.
  Keys keys = no_keys;
  Region region = {};
  /// Set by the graph if a key is binned: the entry that each cell goes to.
  NodeId entry = no_node;

  /// The second per-cell value that it needs, if any.
  [[nodiscard]] NodeId second() const { return entry != no_node ? entry : mask; }
  auto operator<=>(const Reduction&) const = default;
};

struct Bins {
  Binning binning;
  std::vector<double> edges;
};

/// Every expression of a service or a chain. Equal subexpressions are merged and constants folded
/// on insertion, and all that a node is computed from has lower ids than it has.
class Graph {
 public:
  explicit Graph(const Grid& grid) : grid_(grid) {}

  NodeId constant(double value);
  NodeId input(int slot);
  /// A field may be one that something fills once so many passes have run.
  NodeId field(int field, int passes = 0);
  NodeId cell_index(int axis);
  NodeId operate(Op op, NodeId a, NodeId b = no_node, NodeId c = no_node);
  NodeId shift(NodeId operand, int axis, int cells);
  /// Throws InputError for edges that do not rise, and past the limit on all edges.
  NodeId bin(NodeId operand, int bins, double lowest, double highest, bool logarithmic);
  NodeId result(Reduction reduction, NodeId argument);
  NodeId stateful(NodeId operand, int index, double value);
  /// What a cell sees of a node.
  NodeId in_cells(NodeId id);
  /// The same pointwise arithmetic, with one per-cell node in place of another.
  NodeId substitute(NodeId root, NodeId old_part, NodeId new_part);

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
  [[nodiscard]] const Reduction& reduction(int id) const { return reductions_[id]; }
  [[nodiscard]] const Bins& bins(int id) const { return bins_[id]; }
  [[nodiscard]] const Grid& grid() const { return grid_; }

  /// How many entries these keys have.
  [[nodiscard]] std::int64_t width(const Keys& keys) const;
  [[nodiscard]] std::int64_t width(NodeId id) const { return width(nodes_[id].keys); }
  /// The axis that a key is, if any.
  [[nodiscard]] int axis_of(NodeId key) const;
  /// The roots and all that they are computed from, in rising order. The search goes on into
  /// reductions only if asked to.
  [[nodiscard]] std::vector<NodeId> closure(std::vector<NodeId> roots, bool into_reductions) const;

 private:
  NodeId insert(Node node);
  NodeId whole_power(NodeId base, std::int64_t exponent);

  Grid grid_;
  std::vector<Node> nodes_;
  std::map<std::tuple<Form, Op, Operands, int, Bits>, NodeId> node_ids_;
  std::vector<Reduction> reductions_;
  std::map<Reduction, int> reduction_ids_;
  std::deque<Bins> bins_;
  std::map<std::tuple<int, Bits, Bits, bool>, int> bins_ids_;
  std::int64_t edges_ = 0;
};

/// NumPy's linspace or geomspace, and a quick way into them. Throws InputError unless they rise.
Bins make_bins(int bins, double lowest, double highest, bool logarithmic);

}  // namespace onepass::detail
