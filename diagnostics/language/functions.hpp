#pragma once
// The functions of the expression language.

#include <cstdint>
#include <vector>

#include "diagnostics/language/syntax.hpp"
#include "reductions/statistics/staggering.hpp"

namespace onepass::detail {

/// How a value is recorded if it is a whole diagnostic. A key is no value, and serves only by=.
enum class Recorded : std::uint8_t { real, integer, extreme, key };

/// What a term or a name stands for.
struct Translation {
  NodeId node = no_node;
  Recorded recorded = Recorded::real;
  /// Recorded with it: an extreme's cell, or a histogram's totals, for those outside its bins.
  NodeId beside = no_node;
  int histogram_keys = 0;  ///< How many of its last keys are a histogram's own.
  NodeId used = no_node;   ///< What expressions take of it, if not the node.
  /// A hash of the definition with every name written out. Files keep it to notice a redefinition,
  /// so it follows the language and not the graph.
  std::uint64_t signature = 0;
  bool timed = false;  ///< It is computed from t.
  Sites sites{};
  /// It is a histogram, perhaps scaled by single numbers, so it has already been summed over cells.
  bool counts_cells = false;
  /// Of an extreme of something on faces: a bit for each axis along which it is on the upper face.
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

/// A term that something is computed from. Throws ExpressionFault for a list or a key.
Sited operand(const Syntax& syntax, const std::vector<Translation>& translations, int term);

/// The translation of a call, without its signature. `translations` has those of the earlier terms,
/// and `owner` keeps apart the time series of different definitions. Throws ExpressionFault.
Translation call(Graph& graph, const Syntax& syntax, const std::vector<Translation>& translations,
                 int owner);

}  // namespace onepass::detail
