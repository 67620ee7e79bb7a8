#pragma once
// The names of a service, and their translation into the graph.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "diagnostics/language/functions.hpp"
#include "onepass/expression.hpp"

namespace onepass::detail {

enum class Role : std::uint8_t { field, parameter, constant, derived, diagnostic, builtin };

/// The positions of the clock, and of Instant::round_off(), among the numbers that are given with
/// each sample. Parameters follow.
enum InputSlot : int { time_slot, step_slot, dt_slot, round_off_slot, first_parameter_slot };

constexpr std::size_t max_definitions = 30000;
constexpr std::size_t max_name_length = 200;
constexpr int max_nodes = 1000000;

/// Parses an expression. A fault is thrown as an InputError that starts with `label`.
Syntax parse_or_report(const std::string& label, const Expression& expression);
/// Whether a name has a meaning without any definition, as `x` and `dV` have.
bool is_predefined(std::string_view name);

struct Definition {
  std::string name;
  Role role = Role::constant;
  Expression expression;
  Details details = {};
  int index = 0;  ///< A field's number or a parameter's slot.
  Location location = {};
  Syntax syntax = {};
  std::optional<double> fill_value = {};  ///< What marks a stored field's missing cells.

  /// The start of a message about it: its origin, role and name.
  [[nodiscard]] std::string label() const;
};

/// Holds what the host has defined. Every method throws InputError for a fault in a definition.
class Definitions {
 public:
  /// Without a grid, only expressions that do not depend on one may be translated.
  explicit Definitions(const std::optional<Grid>& grid);

  /// Also calls restart().
  void set_mesh(std::shared_ptr<const Mesh> mesh);
  /// Says how far beyond their blocks the fields can be read. It applies from the next restart().
  void set_readable(std::map<int, Extent> readable) { readable_ = std::move(readable); }
  void define(Definition definition);
  /// Takes the number of a stored field.
  void set_fill_value(int field, double value);
  /// The user's definition of a name, or else the built-in one, or else null.
  [[nodiscard]] const Definition* find(std::string_view name) const;
  [[nodiscard]] const std::vector<Definition>& all() const { return definitions_; }

  /// Forgets every translation. Node numbers then depend only on the calls that follow.
  void restart();
  Translation translate(const Definition& definition);
  /// Translates an expression that has no name. Errors call it `label`, which may be empty.
  Translation translate(const Expression& expression, const std::string& label);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  Graph& graph() { return graph_; }
  /// The key under which a saved state keeps a time function's history.
  [[nodiscard]] std::uint64_t history_key(NodeId node) const { return history_keys_.at(node); }

 private:
  struct Subject {
    const Expression& expression;
    const Syntax& syntax;
    std::string label;
    std::string name;
    int owner;
  };

  void translate_volume();
  Translation translate_unnamed(const Expression& expression, const std::string& label);
  /// Translates the definitions that an expression refers to, depth first. It does not recurse,
  /// since the input decides how deep they go.
  void translate_names(const Syntax& syntax);
  Translation translate_definition(std::size_t position);
  Translation translate_terms(const Subject& subject);
  Translation translate_name(const SyntaxNode& term, const std::string& user);
  [[nodiscard]] std::optional<std::size_t> position_of(std::string_view name) const;

  bool has_grid_;
  std::shared_ptr<const Mesh> mesh_;
  std::map<int, Extent> readable_;
  bool has_volume_ = false;
  Graph graph_;
  std::vector<Definition> definitions_;
  std::map<std::string, std::size_t, std::less<>> names_;
  std::map<std::string, std::size_t, std::less<>> builtins_;
  std::map<std::size_t, Translation> translations_;
  std::map<NodeId, std::uint64_t> history_keys_;
};

}  // namespace onepass::detail
