#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "reductions/graph/binning.hpp"
#include "reductions/graph/keys.hpp"
#include "reductions/mesh/mesh.hpp"

namespace onepass::detail {

int operand_count(Op op);
const char* name_of(Op op);

/// Whether the CPU and the GPU round it alike.
bool is_basic(Op op);

using Operands = std::array<NodeId, 3>;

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
  bool on_faces = false;  ///< Of a field.
  unsigned key_axes =
      0;                ///< A bit for each axis along which it, or what it looks up, is a profile.
  unsigned axes = 0;    ///< A bit for each axis along which it varies.
  Keys keys = no_keys;  ///< None if it is per-cell.
  int passes = 0;       ///< How many must finish before this can be evaluated.
  NodeId twin = no_node;  ///< Stands for it in cells, if a lookup will not do: see operate().

  /// A per-cell node may take another form near walls, as a derivative does. Then `interior` is
  /// the simpler node that equals it in all cells at least `wall_depth` cells from every wall.
  NodeId interior = no_node;
  std::array<int, 3> wall_depth{};
};

/// Values that one kind of accumulator gathers, into an entry for each key.
struct Reduction {
  Accumulator kind = Accumulator::Sum;
  NodeId value = no_node;
  NodeId mask = no_node;  ///< For LeastCell; the others select through their value.
  Keys keys = no_keys;
  Region region = {};
  /// If this is set, it runs over that power's modes and not over the cells.
  NodeId power = no_node;
  /// Set by the graph unless all keys are planes: the entry that each cell goes to.
  NodeId entry = no_node;

  /// The second per-cell value that it needs, if any.
  [[nodiscard]] NodeId second() const { return entry != no_node ? entry : mask; }
  auto operator<=>(const Reduction&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Bins {
  Binning binning;
  std::vector<double> edges;
};

/// Every expression of a service or a chain. Equal subexpressions are merged and constants folded
/// on insertion, and all that a node is computed from has lower ids than it has.
class Graph {
 public:
  explicit Graph(std::shared_ptr<const Mesh> mesh) : mesh_(std::move(mesh)) {}
  explicit Graph(const Grid& grid) : Graph(std::make_shared<Mesh>(grid)) {}

  NodeId constant(double value);
  NodeId input(int slot);
  /// A field may be one that something fills once so many passes have run.
  NodeId field(int field, int passes = 0, bool on_faces = false);
  /// Past the edge of the grid, an index goes on counting. One that is `periodic` is the same in
  /// the grid's own cells, and marks the places where geometry::shift() makes it wrap.
  NodeId cell_index(int axis, bool periodic = false);
  /// The condition that the index along an axis is below `first`, or at least `end`. A select on it
  /// has an interior form, which is the branch for all other cells.
  NodeId near_wall(int axis, std::int64_t first, std::int64_t end);
  NodeId metric(int axis, Metric which);
  NodeId operate(Op op, NodeId a, NodeId b = no_node, NodeId c = no_node);
  NodeId shift(NodeId operand, int axis, int cells);
  NodeId power(NodeId operand, unsigned axes, NodeId earlier);
  NodeId result(Reduction reduction, NodeId argument);
  /// `condition` becomes its second operand: a result with the same keys, or a number, or no_node.
  NodeId stateful(NodeId operand, int index, double value, NodeId condition = no_node);

  /// Throws InputError if the margin is past the limit on reach.
  NodeId plane(int axis, int margin = 0);
  /// Throws InputError for edges that do not rise, and past the limit on all edges.
  NodeId bin(NodeId operand, int bins, double lowest, double highest, bool logarithmic);
  /// With a wavenumber, the slots are shells that far apart.
  NodeId slot(NodeId operand, int slots, double wavenumber = 0);
  NodeId bin_widths(NodeId key);
  /// `which` has a bit for each of the operand's keys to reduce over. The kind is Sum or Least.
  NodeId collapse(Accumulator kind, NodeId operand, unsigned which, NodeId argument);
  NodeId search(NodeId counts, NodeId rank, bool wants_rest);

  /// What a cell sees of a node. Throws InputError for a spectrum.
  NodeId in_cells(NodeId id);
  /// The root computed anew, with some nodes replaced. The search for those passes only through
  /// nodes that it `enters`, and through their reductions.
  NodeId rewrite(NodeId root, std::map<NodeId, NodeId> replaced,
                 const std::function<bool(NodeId)>& enters);
  /// The same for one per-cell node, outside any reduction.
  NodeId substitute(NodeId root, NodeId old_part, NodeId new_part);

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  /// The node itself, unless it has a simpler form far from the walls. It passes no_node on.
  [[nodiscard]] NodeId interior(NodeId id) const {
    return id == no_node || nodes_[id].interior == no_node ? id : nodes_[id].interior;
  }
  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
  [[nodiscard]] const Reduction& reduction(int id) const { return reductions_[id]; }
  [[nodiscard]] const Bins& bins(int id) const { return bins_[id]; }
  [[nodiscard]] const Grid& grid() const { return mesh_->grid; }
  [[nodiscard]] const Mesh& mesh() const { return *mesh_; }

  [[nodiscard]] Entries entries(NodeId key) const;
  /// How many entries these keys have.
  [[nodiscard]] std::int64_t width(const Keys& keys) const;
  [[nodiscard]] std::int64_t width(NodeId id) const { return width(nodes_[id].keys); }
  /// The entries along those keys that have a bit in `which`: all, or only their own.
  [[nodiscard]] Lattice lattice(const Keys& keys, unsigned which, bool own) const;
  /// Those of the keys that are planes.
  [[nodiscard]] Keys planes(const Keys& keys) const;
  [[nodiscard]] bool has_shells(const Keys& keys) const;
  /// The ghost planes that they have at each end of each axis.
  [[nodiscard]] Index3 margins(const Keys& keys) const;
  /// The axis that a key is, if any.
  [[nodiscard]] int axis_of(NodeId key) const;
  /// The roots and all that they are computed from, in rising order. The search goes on into
  /// reductions only if asked to, and takes only nodes that it `enters`.
  [[nodiscard]] std::vector<NodeId> closure(std::vector<NodeId> roots, bool into_reductions,
                                            const std::function<bool(NodeId)>& enters = {}) const;

  /// A cell's volume, if it is not that of the coordinates.
  NodeId own_volume = no_node;
  /// For the fields and results that may lack a value, the condition that they have one. Whatever
  /// makes such a node enters it here, and has_value() extends that to what is computed from it.
  std::map<NodeId, NodeId> value_conditions;
  bool has_fill_values = false;
  /// What each binned key bins, as the user wrote it.
  std::map<NodeId, std::string> labels;
  /// How far each field can be read, if that is known.
  std::map<int, Extent> readable;
  /// A field that nothing else uses, which holds a spectrum's argument and then its power.
  int scratch_field = 0;

 private:
  NodeId rebuild(NodeId id, const std::map<NodeId, NodeId>& replaced);
  NodeId insert(Node node);
  void find_interior(NodeId id);
  NodeId keyed(const Node& node, const Keys& keys);
  NodeId entry(const Keys& keys);
  NodeId spread(NodeId operand, NodeId like);
  NodeId whole_power(NodeId base, std::int64_t exponent);

  std::shared_ptr<const Mesh> mesh_;
  std::vector<Node> nodes_;
  std::map<std::tuple<Form, Op, Operands, int, Bits>, NodeId> node_ids_;
  std::map<NodeId, std::array<int, 3>> wall_conditions_;  ///< With the depth of each.
  std::vector<Reduction> reductions_;
  std::map<Reduction, int> reduction_ids_;
  std::deque<Bins> bins_;
  std::map<std::tuple<int, Bits, Bits, bool>, int> bins_ids_;
  std::int64_t edges_ = 0;
};

/// NumPy's linspace or geomspace, and a quick way into them. Throws InputError unless they rise.
Bins make_bins(int bins, double lowest, double highest, bool logarithmic);

}  // namespace onepass::detail
