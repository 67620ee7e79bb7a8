#pragma once
// How a set of results is computed: passes over the cells, each one kernel and one all-reduce.

#include <map>
#include <optional>
#include <vector>

#include "onepass/options.hpp"
#include "reductions/graph.hpp"
#include "reductions/program.hpp"
#include "reductions/record.hpp"

namespace onepass::detail {

/// One accumulator's place in its group.
struct Fold {
  Accumulator accumulator;
  Word item = 0;  ///< Its first item in its section of the record.
};

/// Accumulators that one thread fills together, because they share fields and fit in registers.
/// A pass's groups are independent, and each owns a run of items in every section of the record.
struct Group {
  int axis = no_axis;
  std::optional<Index3> only_cell;
  std::vector<Fold> folds;    ///< Histograms come last.
  std::vector<NodeId> roots;  ///< Each fold's value, then its mask.
  Program program;
  Sections first;
  Sections count;
  int registers = 0;  ///< An estimate of what its accumulators and fields hold on a GPU.
};

struct Pass {
  std::vector<Group> groups;
  std::vector<Fold> cell_counts;
  Sections items;
  /// Where each node that the programs read as a uniform or a profile lies in their table.
  std::map<NodeId, Word> uniforms;
  Word uniform_count = 0;
  std::vector<NodeId> before;  ///< What to evaluate for that table, in order.
};

struct Plan {
  Sums sums = Sums::reproducible;
  std::vector<Pass> passes;
  std::vector<NodeId> after;  ///< What to evaluate for the results, in order.
  /// The pass and the record's word at which each accumulator is found.
  std::map<int, std::pair<int, Word>> places;
};

constexpr int max_passes = 64;
constexpr Word max_record_words = Word{1} << 24;
/// Histogram counts that a group may keep in a GPU's shared memory.
constexpr int shared_histogram_counts = 8192;

/// Fills in a pass's table of uniforms from its groups.
void list_uniforms(const Graph& graph, Pass& pass);

/// Each accumulator goes in the earliest pass that has what it needs, so the passes are fewest.
/// No root may be per-cell. Throws InputError past the limits above.
Plan make_plan(const Graph& graph, const std::vector<NodeId>& roots, Sums sums);

}  // namespace onepass::detail
