#pragma once
// The planner, which puts reductions and stores into passes over the cells. Each pass is one kernel
// and one all-reduce.
//
// The depth of a piece of work is how many rounds of passes must come before it. For example, in
// max(a - mean(a)) the mean has depth 0 and the maximum has depth 1.

#include <climits>
#include <map>
#include <vector>

#include "onepass/options.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/graph/program.hpp"
#include "reductions/passes/sharing.hpp"

namespace onepass::detail {

/// A per-cell or constant node, to be written to a field. With flat arrays, the work may read that
/// field too, and sees the old values.
struct Store {
  int field = 0;
  NodeId value = no_node;
  Region region = {};
  int earliest = 0;     ///< Its least depth.
  bool pinned = false;  ///< Whether it must have exactly that depth, because a sort waits for it.
};

/// What is asked of the engine.
struct Work {
  std::vector<NodeId> results;  ///< No result may be per-cell.
  std::vector<Store> stores = {};
  Sums sums = Sums::reproducible;
  int registers = tuning::register_budget;
  int max_depth = max_passes;
  int scatter_bytes = tuning::scatter_bytes;
  bool tiles = true;
  bool caches =
      false;  ///< Whether passes may cache values, for which the plan must then make room.
  /// Whether a GPU is to advance the large time functions, whose histories must then lie there.
  bool resident_histories = false;
  Sharing sharing = {};
};

/// A reduction in a group, with the place of its items.
struct PlacedReduction {
  int id = 0;
  Reduction reduction;  ///< Its kind is the one that runs, which may be FastSum for a Sum.
  Word item = 0;        ///< Its first item, among the group's items of that kind.
};

/// The size of a table in a GPU's shared memory, for scattered reductions with one key. If
/// there are fewer rows than entries, several entries share each row.
struct SharedAccumulatorSize {
  /// Each reduction takes at most `most_bytes`.
  SharedAccumulatorSize(const Graph& graph, const Reduction& reduction, int reductions = 1,
                        int most_bytes = tuning::scatter_bytes);

  /// The bytes of a row's slots and their tags.
  [[nodiscard]] int row_bytes() const;
  [[nodiscard]] int bytes() const;

  int count = 0;  ///< Of reductions.
  int rows = 0;
  int slot_bytes = 0;
  int copies = 1;       ///< Of each slot.
  bool tagged = false;  ///< Each slot says which entry it holds, and at which grade.
  bool padded = false;  ///< Every row starts in the same bank.
};

/// Reductions and stores that one thread does together, because they share fields and fit in
/// registers. A pass's groups are independent, and each owns a range of the items of every kind.
///
/// Work that takes another form near walls is split: one group has the simple form for the
/// interior, and the groups after it have the full form for the slabs along the walls.
struct Group {
  Region region;
  /// The keys that are planes of the grid, which stay fixed while a thread marches. Reductions with
  /// other keys too, such as bins, are scattered cell by cell, and come last in `reductions`.
  Keys keys = no_keys;
  std::vector<PlacedReduction> reductions;
  std::vector<Store> stores;
  std::vector<int> fields;  ///< The fields that it reads or, over a set, the columns. They rise.
  std::vector<int> interpolated;  ///< Over a set, the fields that it reads.
  /// Where its items start among those of the pass, and how many it has.
  PerKind first;
  PerKind count;
  /// Whether it has no items of its own, and adds to those of the group before it.
  bool continues = false;
  /// Whether its stencils' fields may be read equally far in every direction, as a tile reads them.
  bool may_tile = false;
  int registers = 0;  ///< An estimate of what its accumulators and fields hold on a GPU.
  /// Whether all its reductions are large maps, for which the back ends are to spare memory.
  bool compact = false;
  /// Whether those maps are shared out. Its items are then in a PatchRecord, and not in the pass's
  /// record. So `count` and each `item` count reductions, and not their entries.
  bool shared_out = false;
  Word first_owned_word = 0;  ///< Where their totals then start in Values::owned_items().

  /// The nodes to compute, in pairs: each reduction's value and second(), then each store's value
  /// and no_node.
  [[nodiscard]] std::vector<NodeId> roots() const;
  /// The field whose order in memory the traversal follows, or -1.
  [[nodiscard]] int leading_field() const {
    if (region.set != no_set) return -1;
    return !fields.empty() ? fields[0] : stores.empty() ? -1 : stores[0].field;
  }
  /// The cells that it visits in a block. At the domain's edge, they include its keys' ghost
  /// planes.
  [[nodiscard]] Box visited(const Graph& graph, const Blocks& blocks, std::size_t block) const;
  /// The entry of plane 0 of its keys. If it is shared out, each block has an EntryPlace instead.
  [[nodiscard]] Word first_entry(const Graph& graph) const;
  /// How far a reduction's entry moves with each step along an axis.
  [[nodiscard]] Index3 key_strides(const Graph& graph) const;
  /// The words that a GPU needs for the partial results of so many of its items.
  [[nodiscard]] Word partial_words(Accumulator kind, Word items, Word tasks) const;
};

/// One argument of a spectrum, which a pass stores so that it can be transformed.
struct SpectrumArgument {
  int field = 0;           ///< Where the pass stores it.
  NodeId power = no_node;  ///< What its power is added to, or the real part of its modes.
  bool first = false;      ///< Whether it is the first to be added there.
};

struct Pass {
  int depth = 0;  ///< Several passes may have the same depth.
  std::vector<Group> groups;
  PerKind items;
  Word first_word = 0;  ///< Where its record starts, among those of all passes.
  Word words = 0;
  std::vector<SpectrumArgument> arguments = {};
  /// If there are any, the pass runs over their modes, and not over the cells. All have the same
  /// ModeAxes.
  std::vector<NodeId> powers = {};

  [[nodiscard]] bool over_modes() const { return !powers.empty(); }
  [[nodiscard]] bool shares_out() const { return std::ranges::any_of(groups, &Group::shared_out); }
  [[nodiscard]] bool reduces() const { return words > 0 || shares_out(); }
};

/// The numbers that are not per-cell, in the order in which they become known.
struct Table {
  std::vector<NodeId> nodes;
  std::vector<Formula> formulas;
  std::vector<Reshape> reshapes;
  /// Formulas from before[p] to before[p + 1] are evaluated before pass p or, if there is no such
  /// pass, after the last. Only the host evaluates those from before.back() on.
  std::vector<std::size_t> before;
  /// Whether the results are too much for a pass's last thread block, so that a GPU finishes them
  /// in separate launches.
  bool needs_epilogue = false;
  /// Whether a pass looks up something that only the host can evaluate.
  bool needs_host = false;
  std::vector<NodeId> resident;  ///< The time functions that a GPU advances.
  std::vector<int> starts;       ///< Where each node's entries start.
  std::vector<int> widths;       ///< How many each has here. Of a shared map, that is its own.
  int size = 0;
  std::vector<int> held;  ///< The formulas whose values a GPU keeps until the host asks.
  int held_size = 0;
  Word map_values = 0;      ///< The entries of all its large maps, on all ranks together.
  bool shares_out = false;  ///< Whether any formula computes only the entries that this rank owns.
  /// Those of them whose other entries are needed too, in rising order. Their nodes have room for
  /// all entries.
  std::vector<std::size_t> gathered;

  /// The first entry that is not known before this pass.
  [[nodiscard]] int known_before(std::size_t pass) const;
};

struct PassPlan {
  std::vector<Pass> passes;
  Table table;
  Word record_words = 0;
  Sharing sharing;
  Word owned_words = 0;  ///< Of the totals of the entries that this rank owns.
  /// Whether its maps are too large to keep more than once. A run must then be finished before the
  /// next starts.
  bool is_huge = false;
  bool has_results = false;
  std::vector<int> cached_fields;      ///< The scratch fields that hold cached values.
  std::map<int, Extent> extents;       ///< How far from a cell each field is read.
  std::map<int, Extent> interpolated;  ///< The part of that which is from the cell of a set's row.

  /// How many runs may have records and results of their own.
  [[nodiscard]] int slots() const { return is_huge ? 1 : tuning::queue_depth; }
};

/// Whether a plan for these results would be huge, which depends on the graph alone.
bool would_be_huge(const Graph& graph, const std::vector<NodeId>& results, const Sharing& sharing);

/// Puts each reduction in the earliest pass that has its inputs, which gives the fewest passes. A
/// store joins an existing pass if it can. There is always at least one pass. It may add nodes to
/// the graph. Throws InputError if the work exceeds a limit.
PassPlan plan_passes(Graph& graph, const Work& work);
/// The same for a CPU, whose groups need only fit its caches, and so read their fields less often.
PassPlan plan_cpu_passes(Graph& graph, const Work& work);

}  // namespace onepass::detail
