#include "diagnostics/language/sets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {

std::vector<StoredColumn> stored_columns(const Particles& particles) {
  static_assert(std::endian::native == std::endian::little);
  const std::vector<Particles::Column>& given = particles.columns;
  std::vector<StoredColumn> stored;
  for (std::size_t i = 0; i < given.size(); ++i) stored.push_back({i, 0, given[i].type});
  for (std::size_t i = 0; i < given.size(); ++i) {
    const bool is_signed = given[i].type == ColumnType::int64;
    if (given[i].name != "id" || (!is_signed && given[i].type != ColumnType::uint64)) continue;
    stored.push_back({i, 4, is_signed ? ColumnType::int32 : ColumnType::uint32});
    stored.push_back({i, 0, ColumnType::uint32});
  }
  return stored;
}

SetDefinition::SetDefinition(std::string called, std::variant<Particles, Points> of)
    : name(std::move(called)), rows(std::move(of)) {
  const char* rule = "a name is ASCII letters, digits and '_', and starts with no digit";
  if (!is_name(name)) throw InputError(label() + rule);
  const int order = std::visit([](const auto& set) { return set.order; }, rows);
  if (order != 2 && order != 4)
    throw InputError(fmt::format("{}its order must be 2 or 4, not {}", label(), order));
  if (particles() == nullptr) return;
  if (particles()->columns.empty()) throw InputError(label() + "it needs at least one column");
  std::set<std::string> names;
  for (const auto& [column, type] : particles()->columns) {
    const std::string start = fmt::format("{}column {}: ", label(), quote(column));
    if (!is_name(column)) throw InputError(start + rule);
    if (!names.insert(column).second) throw InputError(start + "it is given twice");
    if (type < ColumnType::float64 || type > ColumnType::uint64)
      throw InputError(start + "its type is unknown");
  }
}

std::string SetDefinition::label() const {
  if (particles() != nullptr) return fmt::format("particles {}: ", quote(name));
  return fmt::format("{}points {}: ", prefix(std::get<Points>(rows).origin), quote(name));
}

bool SetDefinition::has_column(std::string_view column) const {
  if (particles() == nullptr) return column == "x" || column == "y" || column == "z";
  return std::ranges::count(particles()->columns, column, &Particles::Column::name) > 0;
}

void SetDefinition::open(Graph& graph, int number, const Translate& translate, Scope& scope) const {
  RowSet& set = graph.sets[number] = {name};
  set.order = std::visit([](const auto& of) { return of.order; }, rows);
  scope.signature = hash_of(static_cast<std::uint64_t>(set.order), hash_of(name));
  if (particles() == nullptr)
    return open_points(graph, number, std::get<Points>(rows), label(), translate, scope);

  for (const StoredColumn& stored : stored_columns(*particles())) {
    const NodeId node = graph.column(number, static_cast<int>(set.types.size()));
    const std::string& column = particles()->columns[stored.source].name;
    if (set.types.size() > stored.source) {
      (stored.offset > 0 ? set.id : set.lower_id) = node;
    } else {
      scope.columns[column] = Translation{.node = node, .signature = hash_of("column " + column)};
      if (column == "x" || column == "y" || column == "z") set.position[column[0] - 'x'] = node;
      if (column == "id") std::tie(set.id, set.id_type) = std::pair(node, stored.type);
    }
    set.types.push_back(stored.type);
  }
  if (particles()->where.text.empty()) return;
  const Value rule = translate(particles()->where, number);
  const Node& node = graph[rule[0].node];
  if (!rule.is_scalar() || node.passes > 0 || node.over_time)
    throw InputError(label() + "its rule must be a scalar, without reductions or earlier rows");
  set.valid = rule[0].node;
  scope.signature = hash_of(rule.signature(), scope.signature);
}

}  // namespace onepass::detail
