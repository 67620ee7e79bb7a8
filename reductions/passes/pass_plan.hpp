#pragma once
// How results and stores are computed: passes over the cells, each one kernel and one all-reduce.

#include <climits>
#include <map>
#include <vector>

#include "onepass/options.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/graph/program.hpp"

namespace onepass::detail {

/// A per-cell or constant node, to be written to a field. With flat arrays, the work may read that
/// field too, and sees the old values.
struct Store {
  int field = 0;
  NodeId value = no_node;
  Region region = {};
  int earliest = 0;     ///< Its level is at least this.
  bool pinned = false;  ///< Exactly this, because something else waits for it.
};

/// What is asked of the engine.
struct Work {
  std::vector<NodeId> results;  ///< None is per-cell.
  std::vector<Store> stores = {};
  Sums sums = Sums::reproducible;
  int registers = tuning::register_budget;
  int max_depth = max_passes;
  int scatter_bytes = tuning::scatter_bytes;
  bool tiles = true;
};

/// A reduction's place in its group.
struct PlacedReduction {
  int id = 0;
  Reduction reduction;  ///< With the kind that runs.
  Word item = 0;        ///< Its first, among the group's items of that kind.
};

/// The table in a GPU's shared memory where a scattered fold gathers. If it has fewer slots than
/// the fold has entries, they take turns.
struct SharedAccumulatorSize {
  SharedAccumulatorSize(const Graph& graph, const Reduction& reduction);

  /// With so many copies of each slot.
  [[nodiscard]] int bytes(int copies = 1) const;

  int slots = 0;
  int slot_bytes = 0;
  bool tagged = false;  ///< Each slot says which entry it holds, and at which grade.
};

/// Reductions and stores that one thread does together, because they share fields and fit in
/// registers. A pass's groups are independent, and each owns a run of items of every kind.
///
/// Work that takes another form near walls is split: one group has the simple form for the
/// interior, and those that follow it have the full form for the slabs along the walls.
struct Group {
  Region region;
  /// The keys that are planes, which a thread stays within. Folds that have others too are
  /// scattered cell by cell, and come last.
  Keys keys = no_keys;
  std::vector<PlacedReduction> reductions;
  std::vector<Store> stores;
  std::vector<int> fields;  ///< That it reads, in rising order.
  PerKind first;
  PerKind count;
  /// It has no items of its own, but adds its cells to those of the group before it.
  bool continues = false;
  /// Whether what it reads in other cells may be read as far in every direction, as a tile does.
  bool may_tile = false;
  int registers = 0;  ///< An estimate of what its accumulators and fields hold on a GPU.

  /// In pairs: each fold's value and second, then each store's value and no_node.
  [[nodiscard]] std::vector<NodeId> roots() const;
  /// The one whose order in memory it follows, or -1.
  [[nodiscard]] int leading_field() const {
    return !fields.empty() ? fields[0] : stores.empty() ? -1 : stores[0].field;
  }
  /// Its cells in a block, with the ghost planes of its keys where the block is at the domain's
  /// end.
  [[nodiscard]] Box visited(const Graph& graph, const Blocks& blocks, std::size_t block) const;
  /// The entry of plane 0 of its keys.
  [[nodiscard]] Word first_entry(const Graph& graph) const;
  /// How far a fold's entry moves with each step along an axis.
  [[nodiscard]] Index3 key_strides(const Graph& graph) const;
};

struct Pass {
  int depth = 0;  ///< How deeply its reductions nest. Two passes may share one.
  std::vector<Group> groups;
  PerKind items;
  Word first_word = 0;  ///< Of its record, among those of all passes.
  Word words = 0;
  /// If it serves a spectrum: a bit for each transformed axis, and which argument it stores to the
  /// scratch field. Without one, it runs over the modes, whose power is then in that field.
  unsigned transformed = 0;
  int argument = -1;
};

/// The numbers that are not per-cell, in the order in which they become known.
struct Table {
  std::vector<NodeId> nodes;
  std::vector<Formula> formulas;
  std::vector<Reshape> reshapes;
  /// Formulas from entry p to entry p + 1 are evaluated before pass p, or after the last. Those
  /// from the last entry on are the host's.
  std::vector<std::size_t> before;
  /// Too much for a pass's last thread block, so a GPU spreads it over launches of their own.
  bool needs_epilogue = false;
  /// A pass looks up something that only the host can evaluate.
  bool needs_host = false;
  std::vector<int> starts;  ///< By node.
  int size = 0;

  /// The first entry that is not known before this pass.
  [[nodiscard]] int known_before(std::size_t pass) const;
};

struct PassPlan {
  std::vector<Pass> passes;
  Table table;
  Word record_words = 0;
  bool has_results = false;
  std::map<int, Extent> extents;  ///< Of each field that is read.
};

/// Each reduction goes in the earliest pass that has what it needs, so the passes are fewest, and a
/// store joins one that exists if it can. There is at least one. Throws InputError past the limits.
PassPlan plan_passes(const Graph& graph, const Work& work);
/// The same for a CPU, whose groups need only fit its caches, and so read their fields less often.
PassPlan plan_cpu_passes(const Graph& graph, const Work& work);

}  // namespace onepass::detail
