#pragma once
// The names of a service, and their translation into the graph.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "diagnostics/language/expansion.hpp"
#include "diagnostics/language/functions.hpp"
#include "diagnostics/language/operators.hpp"
#include "diagnostics/language/sets.hpp"
#include "diagnostics/schedule/time_fields.hpp"

namespace onepass::detail {

/// A built-in is translated only if it is used, and any other definition of its name hides it.
enum class Role : std::uint8_t {
  field,
  parameter,
  constant,
  derived,
  diagnostic,
  builtin,
  function
};

constexpr std::size_t max_definitions = 30000;
constexpr std::size_t max_name_length = 200;
constexpr int max_nodes = 1000000;

/// Whether a name has a meaning without any definition, as `x` and `dV` have.
bool is_predefined(std::string_view name);

struct Definition {
  std::string name;  ///< A function is given with its heading, and then has the name "f()".
  Role role = Role::constant;
  Expression expression;
  Details details = {};
  int index = 0;  ///< A field's number or a parameter's slot.
  Location location = {};
  Syntax syntax = {};
  std::optional<double> fill_value = {};  ///< What marks a stored field's missing cells.
  std::optional<UserFunction> function = {};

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
  /// Sets have names of their own, and are numbered in the order of these calls.
  void define_set(SetDefinition set);
  [[nodiscard]] const std::vector<SetDefinition>& sets() const { return sets_; }
  /// Takes the number of a stored field.
  void set_fill_value(int field, double value);
  /// The user's definition of a name, or else the built-in one, or else null.
  [[nodiscard]] const Definition* find(std::string_view name) const;
  /// The users' functions that a definition can call. A user's own dot() must not change what a
  /// built-in means by it.
  [[nodiscard]] FindFunction functions_for(Role role) const;
  [[nodiscard]] const std::vector<Definition>& all() const { return definitions_; }

  /// Forgets every translation. Node numbers then depend only on the calls that follow.
  void restart();
  /// A function has no value, and is only checked.
  Value translate(const Definition& definition);
  /// Checks a derived field, which need make sense only on the grid or within one set.
  void check_derived(const Definition& definition);
  /// Enters a set in the graph, unless it is there.
  const Scope& open(int set);
  /// Translates an expression that has no name. Errors call it `label`, which may be empty.
  Value translate_any_shape(const Expression& expression, const std::string& label);
  /// The same for a scalar.
  Translation translate(const Expression& expression, const std::string& label);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  Graph& graph() { return graph_; }
  [[nodiscard]] const TimeFields& time_fields() const { return time_fields_; }
  TimeFields& time_fields() { return time_fields_; }
  /// The start of a message about a time function. One that is in no definition is in `otherwise`.
  [[nodiscard]] std::string label_of(const TimeFunction& function,
                                     const std::string& otherwise) const;
  /// The key under which a saved state keeps a time function's history.
  [[nodiscard]] std::uint64_t history_key(NodeId node) const;

 private:
  void forget_translations();
  /// Tells the graph of the stored fields, and of the arrays that time functions keep so far.
  void number_fields();
  NodeId translate_of_cell(const std::string& text, const std::string& label);
  /// The volume and the mask, which come before any other expression.
  void translate_geometry();
  /// A definition's position, and the set within which it is expanded.
  using Use = std::pair<std::size_t, int>;

  /// Nothing for a name that has no definition, or that a column hides.
  [[nodiscard]] std::optional<Use> use_of(const std::string& name, int set) const;
  Expansion expand(const Definition& definition, int set = no_set);
  void assign_scopes(Expansion& expansion, int set) const;
  Value translate_unnamed(const Expression& expression, const std::string& label, int set = no_set);
  /// Translates the definitions that an expression refers to, depth first. It does not recurse,
  /// since the input decides how deep they go.
  void translate_names(const Syntax& syntax);
  Value translate_definition(std::size_t position, const Expansion& expansion);
  /// `owner` is the position of the definition, or max_definitions if the expression has no name.
  Value translate_terms(const Expansion& expansion, std::size_t owner,
                        const std::string& trigger = {});
  Value translate_term(const Syntax& syntax, const std::vector<Value>& values, const Owner& owner);
  /// Takes a name that has no definition.
  std::optional<Value> translate_predefined(const std::string& name);
  std::optional<Value> translate_name(const std::string& name, int set);
  /// Interpolates the components that vary from cell to cell.
  Value at_rows(Value value, int set);
  [[nodiscard]] ExpressionFault unknown(const SyntaxNode& term, std::size_t owner) const;
  [[nodiscard]] std::string name_of(std::size_t owner) const;
  [[nodiscard]] std::optional<std::size_t> position_of(std::string_view name) const;

  bool has_grid_;
  std::shared_ptr<const Mesh> mesh_;
  std::map<int, Extent> readable_;
  bool has_geometry_ = false;
  Graph graph_;
  std::vector<Definition> definitions_;
  std::map<std::string, std::size_t, std::less<>> names_;
  std::map<std::string, std::size_t, std::less<>> builtins_;
  std::vector<std::string> function_names_;
  std::vector<SetDefinition> sets_;
  std::map<int, Scope> scopes_;
  std::map<Use, Value> translations_;
  /// The components and the terms of functions that those took. They count towards max_nodes even
  /// if they add no node, so that the time to translate has a limit too.
  std::size_t expanded_ = 0;
  std::map<NodeId, std::uint64_t> history_keys_;
  TimeFields time_fields_;
  int stored_fields_ = 0;
  int parameters_ = 0;
};

}  // namespace onepass::detail
