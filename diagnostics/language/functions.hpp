#pragma once
// The functions of the expression language.

#include <cstdint>
#include <vector>

#include "diagnostics/language/syntax.hpp"
#include "reductions/statistics/staggering.hpp"

namespace onepass::detail {

/// How a diagnostic with this value is recorded. A `key`, as bin() makes, can stand only after by=.
enum class Recorded : std::uint8_t { real, integer, extreme, key };

/// The nodes that a part of an expression stands for, with what is needed to record it.
struct Translation {
  NodeId node = no_node;
  Recorded recorded = Recorded::real;
  /// A second result that is recorded with it. For argmin and argmax it is the cell. For a
  /// histogram it is the totals, which include the values outside the bins.
  NodeId beside = no_node;
  /// How many of its keys, counted from the last, are a histogram's bins.
  int histogram_keys = 0;
  NodeId used = no_node;  ///< The node that larger expressions use, if that is not `node`.
  /// A hash of the definition, with every name in it written out. Files keep this to notice a
  /// redefinition, so it depends on the expression's text and not on the graph.
  std::uint64_t signature = 0;
  bool timed = false;  ///< It is computed from t.
  Sites sites{};
  /// It is a histogram, perhaps scaled by single numbers, so it has already been summed over cells.
  bool counts_cells = false;
  /// For an extreme on faces, a bit for each axis along which it lies on its cell's upper face.
  NodeId upper_faces = no_node;
  Sites extreme_sites{};

  /// What must be computed to record it.
  [[nodiscard]] std::vector<NodeId> roots() const {
    std::vector<NodeId> ids{node, beside, upper_faces};
    std::erase(ids, no_node);
    return ids;
  }
  [[nodiscard]] Sited value() const { return {used == no_node ? node : used, sites}; }
  static Translation of(const Sited& value) { return {.node = value.node, .sites = value.sites}; }
};

/// The value of an operand. Throws ExpressionFault if it is a list or a key, which have none.
Sited operand(const Syntax& syntax, const std::vector<Translation>& translations, int term);

/// Translates a call, except for its signature. `translations` has those of the earlier terms.
/// `owner` numbers the definition, so that the time functions of different ones stay apart. Throws
/// ExpressionFault.
Translation call(Graph& graph, const Syntax& syntax, const std::vector<Translation>& translations,
                 int owner);

}  // namespace onepass::detail
