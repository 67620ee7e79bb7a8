#pragma once

#include <climits>
#include <compare>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "reductions/graph/binning.hpp"
#include "reductions/graph/node.hpp"
#include "reductions/graph/row_set.hpp"

namespace onepass::detail {

int operand_count(Op op);
const char* name_of(Op op);

/// Whether an operation rounds alike on the CPU and the GPU, as those of a maths library may not.
bool is_basic(Op op);

/// One reduction over the cells: a value that an accumulator gathers, into an entry for each
/// combination of the keys.
struct Reduction {
  Accumulator kind = Accumulator::Sum;
  NodeId value = no_node;
  /// Selects the cells for LeastCell, and the rows for a reduction with keys that has a row for
  /// each entry. Others mask their value.
  NodeId mask = no_node;
  Keys keys = no_keys;
  Region region = {};
  /// If this is set, the reduction runs over the Fourier modes of that node and of any others in
  /// its value, and not over the cells.
  NodeId power = no_node;
  /// The entry that each cell goes to. The graph sets this, unless the loops over the cells keep to
  /// all the keys.
  NodeId entry = no_node;

  /// The second per-cell value that it needs, if any.
  [[nodiscard]] NodeId second() const { return entry != no_node ? entry : mask; }
  auto operator<=>(const Reduction&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Bins {
  Binning binning;
  std::vector<double> edges;
};

/// All the expressions of a service or a chain, as one directed acyclic graph. Adding a node merges
/// it with an equal one and folds constants. A node's id is higher than the ids of all that it is
/// computed from, so rising order is an order of evaluation.
class Graph {
 public:
  explicit Graph(std::shared_ptr<const Mesh> mesh) : mesh_(std::move(mesh)) {}
  explicit Graph(const Grid& grid) : Graph(std::make_shared<Mesh>(grid)) {}

  // Each of these adds a node of the Form with its name, and returns its id.

  NodeId constant(double value);
  NodeId input(int position);
  NodeId field(int field, int filled_after = 0, bool on_faces = false);
  /// Past the edge of the grid, an index goes on counting. A `periodic` index is the same in the
  /// grid's own cells, and marks the places where geometry::shift() is to make it wrap.
  NodeId cell_index(int axis, bool periodic = false);
  NodeId metric(int axis, Metric which);
  NodeId operate(Op op, NodeId a, NodeId b = no_node, NodeId c = no_node);
  NodeId shift(NodeId operand, int axis, int cells);
  NodeId power(NodeId operand, const ModeAxes& axes, NodeId earlier, ModePart part = {});
  NodeId result(Reduction reduction, NodeId argument);
  /// `has_value` is a result with the operand's keys or some of them, or no_node.
  NodeId time_function(NodeId operand, const TimeFunction& function, NodeId has_value = no_node);
  /// Throws InputError if the margin is more than a derivative may reach.
  NodeId plane(int axis, int margin = 0);
  /// Throws InputError for edges that do not rise, or if all bins together have too many.
  NodeId bin(NodeId operand, int bins, double lowest, double highest, bool logarithmic);
  NodeId bin(NodeId operand, Bins bins);
  NodeId slot(NodeId operand, int slots, SlotKind meaning = {}, double spacing = 0);
  /// A key of the n + 1 faces of level 0 along an axis.
  NodeId faces(int axis);
  /// Planes have their metrics of level 0. Bins and shells have a centre, a width and, as `plane`,
  /// their number; their entries for values outside have NaN. Entry i has that of entry i + offset.
  NodeId listed(NodeId key, Metric which, int offset = 0);
  /// Entry i along the key with a bit in `which` is the operand's entry i + offset. Past the ends
  /// and any ghost planes, it wraps around. `key` replaces that key, and may have fewer ghost
  /// planes.
  NodeId moved(NodeId operand, unsigned which, int offset, NodeId key);
  NodeId running_sum(NodeId operand, unsigned which);
  /// `key` replaces the last key.
  NodeId inverse_transform(NodeId real, NodeId imaginary, NodeId key);
  /// A single number, or a result that already has those keys, is returned as it is.
  NodeId spread(NodeId operand, NodeId like);
  /// `which` has a bit for each of the operand's keys to reduce over. The kind is Sum or Least.
  NodeId collapse(Accumulator kind, NodeId operand, unsigned which, NodeId argument);
  NodeId search(NodeId counts, NodeId rank, bool wants_rest);
  NodeId column(int set, int column);
  /// `spec` has what the read uses, but no form.
  NodeId grid_read(NodeSpec spec);
  /// A slot that numbers the points of a set or, if there are `ids`, the particles that have those.
  NodeId row_key(int set, NodeId number, int slots, const std::vector<Bits>& ids = {});
  /// A node like another, with other operands.
  NodeId with_operands(NodeId id, const Operands& operands);

  /// A row's coordinate, brought into the domain along a periodic axis. Throws InputError if the
  /// set has none.
  NodeId row_position(int set, int axis);
  /// The plane of level 0 in which a row lies. Outside the domain, it is past the last.
  NodeId row_plane(int set, int axis);

  /// The condition that the index along an axis is below `first`, or at least `end`. A select on it
  /// has an interior form, which is the branch for all other cells.
  NodeId near_wall(int axis, std::int64_t first, std::int64_t end);
  /// The node as a value in each cell: a result becomes a lookup of the cell's own entry. Throws
  /// InputError for a spectrum, whose entries belong to no cell.
  NodeId in_cells(NodeId id);
  /// Builds `root` again with some nodes replaced. It looks for those only through the nodes that
  /// `enters` accepts, and through their reductions.
  NodeId rewrite(NodeId root, std::map<NodeId, NodeId> replaced,
                 const std::function<bool(NodeId)>& enters);
  /// Replaces one per-cell node within another, but not inside the results that it looks up.
  NodeId substitute(NodeId root, NodeId old_part, NodeId new_part);

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  /// The node itself, unless it has a simpler form far from the walls. It passes no_node on.
  [[nodiscard]] NodeId interior(NodeId id) const {
    return id == no_node || nodes_[id].interior == no_node ? id : nodes_[id].interior;
  }
  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
  /// The field that a node loads, which must be a field, a column or a power.
  [[nodiscard]] int field_of(NodeId id) const {
    return nodes_[id].form == Form::power ? scratch_field + powers_.at(id) : nodes_[id].field;
  }
  [[nodiscard]] bool is_kept(int field) const {
    return field >= first_kept_field && field < scratch_field - 1;
  }
  [[nodiscard]] const Reduction& reduction(int id) const { return reductions_[id]; }
  [[nodiscard]] const Bins& bins(int id) const { return bins_[id]; }
  /// The ids of a slot's particles, as the bits of 64-bit integers.
  [[nodiscard]] const std::vector<Bits>& ids(NodeId key) const { return ids_[nodes_[key].bins]; }
  /// The entries of a listed node.
  [[nodiscard]] const std::vector<double>& list(NodeId id) const { return lists_.at(id); }
  [[nodiscard]] const Grid& grid() const { return mesh_->grid; }
  [[nodiscard]] const Mesh& mesh() const { return *mesh_; }

  [[nodiscard]] Entries entries(NodeId key) const;
  /// How many entries these keys have.
  [[nodiscard]] std::int64_t width(const Keys& keys) const;
  [[nodiscard]] std::int64_t width(NodeId id) const { return width(nodes_[id].keys); }
  /// The entries along the keys that have a bit in `which`. If `own`, that leaves out the ghost
  /// planes and the entries for values outside the bins.
  [[nodiscard]] Lattice lattice(const Keys& keys, unsigned which, bool own) const;
  /// Those of the keys that are planes of cells or of modes, and so have an index_axis().
  [[nodiscard]] Keys planes(const Keys& keys) const;
  /// The planes that a group's loops keep to. A thread needs one axis to move along, so of three
  /// planes this has two, and the cells are then scattered to their entries as for bins.
  [[nodiscard]] Keys loop_keys(const Keys& keys) const;
  /// Whether some key has entries that belong to no cell: wavenumbers, faces or points, say.
  [[nodiscard]] bool is_off_cells(const Keys& keys) const;
  /// How many ghost planes the keys have at each end of each axis.
  [[nodiscard]] Index3 margins(const Keys& keys) const;
  /// The axis of a key that is a plane, or else no_axis.
  [[nodiscard]] int axis_of(NodeId key) const;
  /// The same, but also for shells that are simply the modes' index along one axis.
  [[nodiscard]] int index_axis(NodeId key) const;
  /// The roots and all that they are computed from, in rising order. The search goes on into
  /// reductions only if asked to, and takes only the nodes that `enters` accepts.
  [[nodiscard]] std::vector<NodeId> closure(std::vector<NodeId> roots, bool into_reductions,
                                            const std::function<bool(NodeId)>& enters = {}) const;

  /// A cell's volume, if the host has given an expression for it.
  NodeId own_volume = no_node;
  /// The host's condition for a cell to count, if it has given one.
  NodeId mask = no_node;
  /// For the fields and results that may lack a value, the condition that they have one. Whatever
  /// makes such a node enters it here, and has_value() extends that to what is computed from it.
  std::map<NodeId, NodeId> value_conditions;
  bool has_fill_values = false;
  /// For each time function that rewrite() made, the one that it is a copy of.
  std::map<NodeId, NodeId> originals;
  /// What each binned key bins, as the user wrote it.
  std::map<NodeId, std::string> labels;
  /// How far beyond its block each field can be read, where the host's views have shown that.
  std::map<int, Extent> readable;
  /// The first number of a field that the host does not have. A pass stores the arguments of
  /// spectra to such fields, and a later one reads their power from others.
  int scratch_field = 0;
  /// The first number of a field that the service keeps for a time function. Those fields have no
  /// ghost cells. They end before a store's destination, which is the last before `scratch_field`.
  int first_kept_field = INT_MAX;
  /// The sets, by their numbers. Whatever first uses one enters it here.
  std::map<int, RowSet> sets;

 private:
  NodeId rebuild(NodeId id, const std::map<NodeId, NodeId>& replaced);
  NodeId insert(const NodeSpec& spec);
  void find_interior(NodeId id);
  NodeId keyed(const NodeSpec& spec, const Keys& keys);
  NodeId entry(const Keys& keys);
  /// Makes a reduction fit for the rows of its set. Throws InputError if it needs a cell's value.
  void adapt_to_rows(Reduction& reduction);
  NodeId in_rows(NodeId root, int set);
  NodeId add_bin(NodeId operand, int bins);
  int add_bins(Bins bins);
  NodeId whole_power(NodeId base, std::int64_t exponent);

  std::shared_ptr<const Mesh> mesh_;
  std::deque<Node> nodes_;  ///< A vector would need room for three times as many while it grows.
  std::unordered_multimap<std::uint64_t, NodeId> node_ids_;  ///< By a hash of their identity.
  std::map<NodeId, std::array<int, 3>> wall_conditions_;     ///< With the depth of each.
  std::map<NodeId, int> powers_;                             ///< The powers, numbered from 0.
  std::vector<Reduction> reductions_;
  std::map<Reduction, int> reduction_ids_;
  std::deque<Bins> bins_;
  std::map<std::tuple<int, Bits, Bits, bool>, int> bins_ids_;
  std::map<std::vector<double>, int> listed_bins_ids_;
  std::int64_t edges_ = 0;
  std::map<NodeId, std::vector<double>> lists_;
  std::vector<std::vector<Bits>> ids_;
};

/// Edges as NumPy's linspace or geomspace gives them, with the numbers that find a value's bin
/// quickly. Throws InputError unless the edges rise.
Bins make_bins(int bins, double lowest, double highest, bool logarithmic);
Bins make_bins(std::vector<double> edges);

}  // namespace onepass::detail
