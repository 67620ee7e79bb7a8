#pragma once
// What a part of an expression stands for: a scalar, or a vector or matrix of scalars. The graph
// knows only the scalars, so a vector form costs what its components cost when written by hand.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reductions/statistics/staggering.hpp"

namespace onepass::detail {

constexpr std::size_t max_components = 10000;
constexpr std::size_t max_indices = 4;

/// How a diagnostic with this value is recorded. A `key`, as bin() makes, can stand only after by=.
enum class Recorded : std::uint8_t { real, integer, extreme, extreme_row, key };

/// The nodes that a scalar or one component stands for, with what is needed to record it.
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
  /// The term of a name such as the `k` in k^2, until it meets a result that has that coordinate.
  std::optional<int> unbound = {};
  /// What is recorded with it of a set's rows: an extreme's x, y, z and id, or the coordinates of
  /// points. A point's fixed coordinate is no_node, since the set has it.
  std::vector<NodeId> of_rows = {};
  int set = no_set;  ///< The set of those rows.
  /// If it is a product or a power: the factors that are not constant, with their signatures.
  std::vector<std::pair<Sited, std::uint64_t>> factors = {};

  /// What must be computed to record it.
  [[nodiscard]] std::vector<NodeId> roots() const {
    std::vector<NodeId> ids{node, beside, upper_faces};
    ids.insert(ids.end(), of_rows.begin(), of_rows.end());
    std::erase(ids, no_node);
    return ids;
  }
  [[nodiscard]] Sited value() const { return {used == no_node ? node : used, sites}; }
  static Translation of(const Sited& value) { return {.node = value.node, .sites = value.sites}; }
};

/// The length along each index. A scalar has no index, a vector one, and a matrix two.
using Shape = std::vector<std::size_t>;

/// Such as "a 3 x 3 matrix".
std::string describe(const Shape& shape);
/// The shape of an operation on both. A scalar goes with any shape. Throws InputError.
Shape common_shape(const Shape& a, const Shape& b);

struct Value {
  Value(const Translation& scalar = {}) : components{scalar} {}
  /// Makes each component from its number. Throws InputError for a shape beyond the limits.
  Value(Shape of, const std::function<Translation(std::size_t)>& component);
  /// Joins values of one shape along a new first index. Throws InputError.
  static Value stack(std::span<const Value* const> items);

  [[nodiscard]] bool is_scalar() const { return shape.empty(); }
  [[nodiscard]] std::size_t size() const { return components.size(); }
  /// A scalar stands for every component.
  const Translation& operator[](std::size_t i) const { return components[is_scalar() ? 0 : i]; }
  /// What has this first index, such as a matrix's row.
  [[nodiscard]] Value item(std::size_t i) const;
  [[nodiscard]] std::uint64_t signature() const;
  [[nodiscard]] std::vector<NodeId> roots() const;

  Shape shape;
  std::vector<Translation> components;  ///< The last index varies fastest.
};

}  // namespace onepass::detail
