#pragma once
// Large maps are shared out among the ranks. Of a map with 1000 x 1000 entries on four ranks, rank
// 1 owns the entries from 250,000 to 499,999. It alone rounds those, does arithmetic on them, and
// keeps their time functions. Who owns an entry does not depend on the blocks, so a regrid moves
// nothing.

#include <algorithm>

#include "reductions/graph/graph.hpp"

namespace onepass::detail {

/// Consecutive entries of a result.
struct EntryRange {
  Word first = 0;
  Word count = 0;

  [[nodiscard]] Word end() const { return first + count; }
};

/// The shape of a list that is shared out like the entries of a map. It is empty for a whole list.
struct Share {
  Word entries = 0;
  Word each = 0;  ///< How many items of the list an entry has.

  explicit operator bool() const { return entries > 0; }
  bool operator==(const Share&) const = default;
};

/// One rank's view of who owns what. A single rank owns everything.
struct Sharing {
  int rank = 0;
  int ranks = 1;

  /// Whether these keys make a large map. Every rank owns at least one of its entries.
  [[nodiscard]] bool is_large_map(const Graph& graph, const Keys& keys) const {
    return keys.size() == 2 && graph.axis_of(keys[0]) != no_axis &&
           graph.axis_of(keys[1]) != no_axis && graph.axis_of(keys[0]) != graph.axis_of(keys[1]) &&
           graph.width(keys) >= std::max(tuning::entries_of_a_large_map, ranks);
  }

  /// No rank owns more than the last.
  [[nodiscard]] EntryRange range_of(int owner, Word entries) const {
    const Word first = entries * owner / ranks;
    return {first, entries * (owner + 1) / ranks - first};
  }
  [[nodiscard]] EntryRange own(Word entries) const { return range_of(rank, entries); }
  /// The items of a list that this rank holds.
  [[nodiscard]] EntryRange held(const Share& share) const {
    const EntryRange entries = own(share.entries);
    return {entries.first * share.each, entries.count * share.each};
  }
  [[nodiscard]] int owner_of(Word entry, Word entries) const {
    return static_cast<int>(((entry + 1) * ranks - 1) / entries);
  }

  /// Whether a node's entries are computed by their owners alone. That needs each entry to follow
  /// from the same entry of other maps. A result must also have its items with those owners.
  [[nodiscard]] bool follows_owners(const Graph& graph, NodeId id) const {
    const Node& node = graph[id];
    if (!is_large_map(graph, node.keys)) return false;
    if (node.form == Form::result) return sums_in_patches(graph, graph.reduction(node.reduction));
    return (node.passes > 0 || node.over_time) &&
           (node.form == Form::arithmetic || node.form == Form::time_function ||
            node.form == Form::spread);
  }

  /// How many of a node's entries this rank computes.
  [[nodiscard]] Word entries_here(const Graph& graph, NodeId id) const {
    return follows_owners(graph, id) ? own(graph.width(id)).count : graph.width(id);
  }

  /// Whether a reduction makes a large map of the grid's cells. The entries that a rank adds to
  /// then follow from its blocks.
  [[nodiscard]] bool sums_in_patches(const Graph& graph, const Reduction& reduction) const {
    return is_large_map(graph, reduction.keys) && reduction.entry == no_node &&
           reduction.power == no_node && reduction.region.set == no_set;
  }
};

}  // namespace onepass::detail
