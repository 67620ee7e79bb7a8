#pragma once
// The sets that a host has defined, and how each enters the graph.

#include <functional>

#include "diagnostics/language/value.hpp"
#include "onepass/sets.hpp"

namespace onepass::detail {

/// A column as passes read it: one of the host's, or a part of one.
struct StoredColumn {
  std::size_t source = 0;  ///< Among the host's columns.
  int offset = 0;          ///< In bytes.
  ColumnType type = ColumnType::float64;
};

/// The host's columns, and after them the upper and lower halves of an id that has 64 bits.
std::vector<StoredColumn> stored_columns(const Particles& particles);

/// A set as expressions see it.
struct Scope {
  std::map<std::string, Value> columns;
  std::optional<Value> normal = {};
  std::uint64_t signature = 0;
};

struct SetDefinition {
  /// Translates an expression that stands within a set, or within no_set.
  using Translate = std::function<Value(const Expression&, int set)>;

  /// Throws InputError for a fault that shows without the grid and the other definitions.
  SetDefinition(std::string called, std::variant<Particles, Points> of);

  /// The start of a message about it.
  [[nodiscard]] std::string label() const;
  [[nodiscard]] const Particles* particles() const { return std::get_if<Particles>(&rows); }
  [[nodiscard]] bool has_column(std::string_view column) const;
  /// Enters the set in the graph under this number, and fills its scope. Throws InputError.
  void open(Graph& graph, int number, const Translate& translate, Scope& scope) const;

  std::string name;
  std::variant<Particles, Points> rows;
};

/// The part of open() that is for points. Messages start with `label`.
void open_points(Graph& graph, int set, const Points& points, const std::string& label,
                 const SetDefinition::Translate& translate, Scope& scope);

}  // namespace onepass::detail
