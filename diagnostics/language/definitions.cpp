#include "diagnostics/language/definitions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <set>
#include <utility>

#include "diagnostics/language/constants.hpp"
#include "diagnostics/language/scopes.hpp"
#include "diagnostics/language/suggestion.hpp"
#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/base/text.hpp"
#include "reductions/graph/missing.hpp"
#include "reductions/statistics/geometry.hpp"
#include "reductions/statistics/rows.hpp"

namespace onepass::detail {
namespace {

constexpr std::array<std::string_view, 16> reserved{
    "x", "y", "z", "ix", "iy", "iz", "dx", "dy", "dz", "t", "step", "dt", "pi", "and", "or", "not"};

const char* name_of_role(Role role) {
  constexpr std::array names{"stored field", "parameter", "constant", "field",
                             "diagnostic",   "built-in",  "function"};
  return names[static_cast<std::size_t>(role)];
}

std::string too_many_operations() {
  return fmt::format("the expressions hold more than {} operations", max_nodes);
}

/// Throws InputError unless the index is a constant within the length.
std::size_t index_into(const Graph& graph, const Value& of, const Value& index) {
  if (of.is_scalar())
    throw InputError("there are more indices than the value has; a scalar has none");
  const Node& node = graph[index[0].node];
  const std::optional<double> whole =
      index.is_scalar() && node.form == Form::constant ? whole_number(node.constant) : std::nullopt;
  if (!whole || *whole < 0 || *whole >= static_cast<double>(of.shape[0])) {
    throw InputError(fmt::format("an index into {} must be a constant whole number from 0 to {}",
                                 describe(of.shape), of.shape[0] - 1));
  }
  return static_cast<std::size_t>(*whole);
}

/// A list may hold vectors of different lengths, as edges= does. It then has only a signature.
Value list_of(const std::vector<const Value*>& items) {
  return Value({items.size()}, [&](std::size_t i) {
    return items[i]->is_scalar() ? items[i]->components[0]
                                 : Translation{.signature = items[i]->signature()};
  });
}

}  // namespace

bool is_predefined(std::string_view name) {
  return name == "dV" || name == "level" || std::ranges::find(reserved, name) != reserved.end();
}

std::string Definition::label() const {
  return fmt::format("{}{} {}: ", prefix(expression.origin), name_of_role(role), quote(name));
}

Definitions::Definitions(const std::optional<Grid>& grid)
    : has_grid_(grid.has_value()),
      mesh_(std::make_shared<Mesh>(grid.value_or(Grid{}))),
      graph_(mesh_) {
  forget_translations();
}

void Definitions::set_mesh(std::shared_ptr<const Mesh> mesh) {
  mesh_ = std::move(mesh);
  restart();
}

void Definitions::define(Definition definition) {
  const std::string& name = definition.name;
  const auto refuse = [&](const std::string& why) { throw InputError(definition.label() + why); };
  if (definition.role == Role::function || (definition.role == Role::builtin && is_heading(name))) {
    definition.function.emplace(name, definition.expression, definition.label());
    definition.name = definition.function->name + "()";
  }
  if ((!is_name(name) && !definition.function) || name.size() > max_name_length) {
    refuse(fmt::format(
        "a name is up to {} ASCII letters, digits and '_', and starts with no digit{}",
        max_name_length, is_heading(name) ? "; a function belongs under 'functions'" : ""));
  }
  if (std::ranges::find(reserved, name) != reserved.end()) refuse("that name is reserved");
  if (definitions_.size() == max_definitions) {
    refuse(fmt::format("there are more than {} definitions", max_definitions));
  }
  auto& names = definition.role == Role::builtin ? builtins_ : names_;
  if (const auto taken = names.find(name); taken != names.end()) {
    const Definition& first = definitions_[taken->second];
    const std::string& origin = first.expression.origin;
    refuse(fmt::format("the name is already that of a {}{}", name_of_role(first.role),
                       origin.empty() ? "" : " (" + printable(origin) + ")"));
  }
  if (definition.function) {
    function_names_.push_back(definition.function->name);
  } else if (definition.role != Role::field && definition.role != Role::parameter) {
    definition.syntax = parse_or_report(definition.label(), definition.expression);
  }
  if (definition.role == Role::field) ++stored_fields_;
  if (definition.role == Role::parameter) ++parameters_;
  names[name] = definitions_.size();
  definitions_.push_back(std::move(definition));
  forget_translations();  // The new name may hide a built-in.
}

void Definitions::define_set(SetDefinition set) {
  if (std::ranges::count(sets_, set.name, &SetDefinition::name) > 0)
    throw InputError(set.label() + "another set has that name");
  if (sets_.size() == max_sets)
    throw InputError(fmt::format("{}there are more than {} sets", set.label(), max_sets));
  sets_.push_back(std::move(set));
}

const Scope& Definitions::open(int set) {
  if (const auto known = scopes_.find(set); known != scopes_.end()) return known->second;
  const auto translate = [&](const Expression& expression, int within) {
    return translate_unnamed(expression, sets_[set].label(), within);
  };
  try {
    sets_[set].open(graph_, set, translate, scopes_[set]);
  } catch (const InputError&) {
    scopes_.erase(set);
    throw;
  }
  return scopes_.at(set);
}

void Definitions::forget_translations() {
  scopes_.clear();
  translations_.clear();
  expanded_ = 0;
  has_geometry_ = false;
  time_fields_.restart(stored_fields_, first_parameter_slot + parameters_);
  number_fields();
}

void Definitions::number_fields() {
  graph_.first_kept_field = stored_fields_;
  const int end = stored_fields_ + static_cast<int>(time_fields_.arrays.size());
  for (int field = std::max(graph_.scratch_field - 1, stored_fields_); field < end; ++field)
    graph_.readable[field] = {};
  graph_.scratch_field = end + 1;  // A store's destination comes between.
}

void Definitions::set_fill_value(int field, double value) {
  for (Definition& definition : definitions_) {
    if (definition.role == Role::field && definition.index == field) definition.fill_value = value;
  }
  restart();
}

std::optional<std::size_t> Definitions::position_of(std::string_view name) const {
  for (const auto* names : {&names_, &builtins_}) {
    if (const auto found = names->find(name); found != names->end()) return found->second;
  }
  return std::nullopt;
}

const Definition* Definitions::find(std::string_view name) const {
  const auto position = position_of(name);
  return position ? &definitions_[*position] : nullptr;
}

FindFunction Definitions::functions_for(Role role) const {
  return [this, role](const std::string& name) -> const UserFunction* {
    if (function_names_.empty() || (role == Role::builtin && is_language_function(name)))
      return nullptr;
    const Definition* found = find(name + "()");
    return found != nullptr && found->function ? &*found->function : nullptr;
  };
}

std::string Definitions::label_of(const TimeFunction& function,
                                  const std::string& otherwise) const {
  const auto owner = static_cast<std::size_t>(function.owner);
  return owner < definitions_.size() ? definitions_[owner].label() : otherwise + ": ";
}

std::uint64_t Definitions::history_key(NodeId node) const {
  if (const auto found = history_keys_.find(node); found != history_keys_.end())
    return found->second;
  // This is a copy of a profile's time function, with ghost planes for a derivative.
  std::uint64_t key = history_key(graph_.originals.at(node));
  for (const std::int64_t planes : graph_.margins(graph_[node].keys))
    key = hash_of(static_cast<std::uint64_t>(planes), key);
  return key;
}

void Definitions::restart() {
  validate(mesh_->grid);
  graph_ = Graph(mesh_);
  graph_.readable = readable_;
  forget_translations();
  history_keys_.clear();
}

NodeId Definitions::translate_of_cell(const std::string& text, const std::string& label) {
  if (text.empty()) return no_node;
  const Value value = translate_unnamed(text, label);
  if (!value.is_scalar()) throw InputError(label + "it must be a scalar");
  if (graph_[value[0].node].passes > 0 || graph_[value[0].node].over_time)
    throw InputError(label + "it cannot use reductions or earlier rows");
  return staggering::centre(graph_, {value[0].node, value[0].sites}).node;
}

void Definitions::translate_geometry() {
  const Geometry& given = mesh_->geometry;
  if (has_geometry_ || (given.volume.empty() && given.mask.empty())) return;
  graph_.own_volume = graph_.mask = no_node;
  forget_translations();
  graph_.own_volume = translate_of_cell(given.volume, "volume: ");
  forget_translations();  // They were made while dV meant the coordinates' own volume.
  const NodeId mask = translate_of_cell(given.mask, "mask: ");
  if (mask != no_node && !(graph_[mask].form == Form::constant && holds(graph_[mask].constant)))
    graph_.mask = geometry::wrapped({graph_, both(graph_, mask, has_value(graph_, mask))});
  forget_translations();
  has_geometry_ = true;
}

std::optional<Definitions::Use> Definitions::use_of(const std::string& name, int set) const {
  const std::optional<std::size_t> position = position_of(name);
  if (!position || (set != no_set && sets_[set].has_column(name))) return std::nullopt;
  const Role role = definitions_[*position].role;
  return Use{*position, role == Role::derived || role == Role::builtin ? set : no_set};
}

void Definitions::assign_scopes(Expansion& expansion, int set) const {
  const auto find_set = [&](const SyntaxNode& label) {
    if (label.kind != SyntaxNode::Kind::label)
      expansion.report({label.position, "of= takes the name of one set"});
    const auto found = std::ranges::find(sets_, label.name, &SetDefinition::name);
    if (found != sets_.end()) return static_cast<int>(found - sets_.begin());
    std::vector<std::string> names;
    for (const SetDefinition& known : sets_) names.push_back(known.name);
    expansion.report({label.position, "there is no set of particles or points " +
                                          quote(label.name) + suggestion(label.name, names)});
  };
  expansion.syntax = in_scopes(std::move(expansion.syntax), set, find_set);
}

Expansion Definitions::expand(const Definition& definition, int set) {
  Expansion expansion(definition.expression,
                      definition.function ? definition.function->syntax : definition.syntax,
                      definition.label(), functions_for(definition.role));
  expanded_ += expansion.added_terms;
  if (expanded_ > max_nodes) expansion.report({0, too_many_operations()});
  if (!definition.function) assign_scopes(expansion, set);
  return expansion;
}

Value Definitions::translate(const Definition& definition) {
  if (definition.function) {
    expand(definition);
    return {};
  }
  translate_geometry();
  translate_names({{.kind = SyntaxNode::Kind::name, .name = definition.name}});
  return translations_.at({&definition - definitions_.data(), no_set});
}

void Definitions::check_derived(const Definition& definition) {
  const std::size_t position = &definition - definitions_.data();
  const auto used = translations_.lower_bound({position, no_set});
  if (used != translations_.end() && used->first.first == position) return;
  for (int set = 0; set < std::ssize(sets_); ++set) {
    try {
      if (sets_[set].has_column(definition.name)) continue;
      return translate_names(
          {{.kind = SyntaxNode::Kind::name, .name = definition.name, .set = set}});
    } catch (const InputError&) {
      continue;
    }
  }
  translate(definition);
}

Value Definitions::translate_any_shape(const Expression& expression, const std::string& label) {
  translate_geometry();
  const std::string start = prefix(expression.origin) + prefix(label);
  Value value = translate_unnamed(expression, start);
  if (std::ranges::count(value.components, Recorded::key, &Translation::recorded) > 0)
    throw InputError(start + "bin() makes a key, not a value");
  return value;
}

Translation Definitions::translate(const Expression& expression, const std::string& label) {
  const Value value = translate_any_shape(expression, label);
  if (value.is_scalar()) return value[0];
  throw InputError(fmt::format(
      "{}{}{} is {}, and a scalar is needed here; pick a component with [0]",
      prefix(expression.origin), prefix(label), quote(expression.text), describe(value.shape)));
}

Value Definitions::translate_unnamed(const Expression& expression, const std::string& label,
                                     int set) {
  Expansion expansion(expression, parse_or_report(label, expression), label,
                      functions_for(Role::diagnostic));
  assign_scopes(expansion, set);
  translate_names(expansion.syntax);
  const std::size_t of_definitions = expanded_;
  Value value = translate_terms(expansion, max_definitions, expression.trigger);
  expanded_ = of_definitions;
  return value;
}

void Definitions::translate_names(const Syntax& syntax) {
  struct Frame {
    std::optional<Expansion> expansion;  ///< None for `syntax` itself.
    Use use;
    std::size_t next_term = 0;
  };
  std::vector<Frame> stack{{std::nullopt, {definitions_.size(), no_set}}};
  std::set<Use> begun;
  while (true) {
    Frame& frame = stack.back();
    const Syntax& terms = frame.expansion ? frame.expansion->syntax : syntax;
    if (frame.next_term == terms.size()) {
      if (!frame.expansion) return;
      translations_[frame.use] = translate_definition(frame.use.first, *frame.expansion);
      stack.pop_back();
      continue;
    }
    const SyntaxNode& term = terms[frame.next_term++];
    const auto used =
        term.kind == SyntaxNode::Kind::name ? use_of(term.name, term.set) : std::nullopt;
    if (!used || translations_.contains(*used)) continue;
    if (!begun.insert(*used).second) {
      std::string cycle;
      for (auto link = std::ranges::find(stack, *used, &Frame::use);
           link != stack.end() && cycle.size() < 300; ++link) {
        cycle += definitions_[link->use.first].name + " -> ";
      }
      throw InputError(fmt::format("{}it is defined in a cycle: {}{}",
                                   definitions_[used->first].label(), cycle, term.name));
    }
    stack.push_back({expand(definitions_[used->first], used->second), *used});
  }
}

Value Definitions::translate_definition(std::size_t position, const Expansion& expansion) {
  const Definition& definition = definitions_[position];
  if (definition.syntax.empty()) {
    Translation made{.signature = hash_of(definition.name)};
    const bool stored = definition.role == Role::field;
    made.node = stored ? graph_.field(definition.index, 0, definition.location != Location{})
                       : graph_.input(definition.index);
    for (int axis = 0; axis < 3 && stored; ++axis) {
      made.sites[axis] = definition.location[axis] == Place::centre ? Site::centre : Site::face;
    }
    if (definition.fill_value) mark_missing({graph_, made.node}, *definition.fill_value);
    return made;
  }
  Value value = translate_terms(expansion, position);
  for (Translation& scalar : value.components) {
    if (definition.role == Role::constant && graph_[scalar.node].form != Form::constant) {
      throw InputError(definition.label() + "it may use only numbers and other constants");
    }
    if (definition.role == Role::constant) scalar.sites = {};
    if (definition.role != Role::diagnostic && definition.role != Role::builtin) continue;
    scalar = as_result(graph_, scalar);
    if (definition.role == Role::diagnostic && graph_[scalar.node].per_cell) {
      throw InputError(
          definition.label() +
          "it varies from cell to cell, or mixes results with different keys, such as profiles "
          "along different axes or maps in different orders; wrap it in a reduction such as mean() "
          "or max()");
    }
  }
  return value;
}

Value Definitions::translate_terms(const Expansion& expansion, std::size_t owner,
                                   const std::string& trigger) {
  const Owner of_calls{static_cast<int>(owner), hash_of(trigger, hash_of(name_of(owner))),
                       &time_fields_};
  const Syntax& syntax = expansion.syntax;
  std::vector<Value> values;
  try {
    while (values.size() < syntax.size()) {
      Value value = translate_term(syntax, values, of_calls);
      number_fields();
      for (const Translation& scalar : value.components) {
        if (scalar.node == no_node || graph_[scalar.node].form != Form::time_function) continue;
        history_keys_.try_emplace(scalar.node, hash_of(scalar.signature, hash_of(name_of(owner))));
      }
      expanded_ += value.size() - 1;
      if (graph_.size() > max_nodes || expanded_ > max_nodes)
        throw InputError(too_many_operations());
      values.push_back(std::move(value));
    }
    if (syntax.back().kind == SyntaxNode::Kind::list || values.back()[0].node == no_node)
      operand(syntax, values, static_cast<int>(values.size()) - 1);
    for (const Translation& scalar : values.back().components) {
      if (scalar.unbound) throw UnboundName(*scalar.unbound);
    }
  } catch (const UnboundName& name) {
    expansion.report(unknown(syntax[name.term], owner));
  } catch (const ExpressionFault& fault) {
    expansion.report(fault);
  } catch (const InputError& error) {
    expansion.report({syntax[values.size()].position, error.what()});
  }
  return std::move(values.back());
}

Value Definitions::translate_term(const Syntax& syntax, const std::vector<Value>& values,
                                  const Owner& owner) {
  using Kind = SyntaxNode::Kind;
  const SyntaxNode& term = syntax[values.size()];
  if (term.kind == Kind::number) return number(graph_, term.value);
  if (term.kind == Kind::label)
    return Translation{.signature =
                           term.set == no_set ? hash_of(term.name) : open(term.set).signature};
  if (term.kind == Kind::call) {
    if (const Definition* value = find(term.name);
        value != nullptr && !is_language_function(term.name)) {
      throw InputError(fmt::format(
          "{} is a {}, not a function; write {}*(...) for a product, or {}[0] for a component",
          quote(term.name), name_of_role(value->role), term.name, term.name));
    }
    Value value = call(graph_, syntax, values, owner, function_names_);
    return term.set == no_set || is_pointwise(term) ? value : at_rows(std::move(value), term.set);
  }
  if (term.kind == Kind::name) {
    if (std::optional<Value> value = translate_name(term.name, term.set)) return std::move(*value);
    if (axis_of_faces(term.name)) return Translation{.signature = hash_of(term.name)};
    const std::optional<NodeId> stand_in = unbound_coordinate(graph_, term.name);
    if (!stand_in) throw unknown(term, owner.position);
    return Translation{.node = *stand_in,
                       .signature = hash_of(term.name),
                       .unbound = static_cast<int>(values.size())};
  }
  std::vector<const Value*> parts;
  for (const Argument& argument : term.arguments) {
    // The items of by=[y, bin(...)] and over=[y, x] are no operands.
    const bool is_item = term.has_items() && syntax[argument.term].kind != Kind::list;
    parts.push_back(is_item ? &values[argument.term] : &operand(syntax, values, argument.term));
  }
  if (term.kind == Kind::list) return list_of(parts);
  if (term.kind == Kind::vector) return Value::stack(parts);
  if (term.kind == Kind::index) {
    Value picked = *parts[0];
    for (std::size_t i = 1; i < parts.size(); ++i)
      picked = picked.item(index_into(graph_, picked, *parts[i]));
    return picked;
  }
  return {common_shape(parts.front()->shape, parts.back()->shape), [&](std::size_t component) {
            std::vector<Translation> operands;
            operands.reserve(parts.size());
            for (const Value* part : parts) operands.push_back((*part)[component]);
            return operate(graph_, term.op, std::move(operands));
          }};
}

std::string Definitions::name_of(std::size_t owner) const {
  return owner < definitions_.size() ? definitions_[owner].name : "";
}

ExpressionFault Definitions::unknown(const SyntaxNode& term, std::size_t owner) const {
  for (int set = 0; set < std::ssize(sets_) && term.set == no_set; ++set) {
    if (sets_[set].particles() == nullptr || !sets_[set].has_column(term.name)) continue;
    return {term.position,
            fmt::format("{} is a column, so it has a value only within a reduction that has of={}",
                        quote(term.name), sets_[set].name)};
  }
  if (term.set != no_set && term.name == "normal")
    return {term.position, "only a plane or a sphere in a Cartesian grid has a normal"};
  if (is_predefined(term.name) && term.name != "dV" && term.name != "level")
    return {term.position, quote(term.name) + " is not known here"};
  if (const UserFunction* function = functions_for(Role::diagnostic)(term.name)) {
    return {term.position, fmt::format("{} is a function; call it as {}({})", quote(term.name),
                                       term.name, fmt::join(function->parameters, ", "))};
  }
  if (owner < definitions_.size() && definitions_[owner].role == Role::builtin) {
    return {term.position, fmt::format("unknown name {}; define it as {}a field or a constant",
                                       quote(term.name), term.set == no_set ? "" : "a column, ")};
  }
  std::vector<std::string> names;
  names.reserve(definitions_.size());
  for (const Definition& definition : definitions_) names.push_back(definition.name);
  names.insert(names.end(), reserved.begin(), reserved.end() - 3);
  if (const auto scope = scopes_.find(term.set); scope != scopes_.end()) {
    for (const auto& column : scope->second.columns) names.push_back(column.first);
  }
  if (has_grid_) names.insert(names.end(), {"dV", "level", "x_faces", "y_faces", "z_faces"});
  return {term.position,
          "unknown name " + quote(term.name) + suggestion(term.name, names, name_of(owner))};
}

Value Definitions::at_rows(Value value, int set) {
  open(set);
  for (Translation& scalar : value.components) {
    if (!graph_[scalar.node].per_cell) continue;
    scalar = {.node = set_statistics::interpolate(graph_, set, scalar.value()),
              .signature = scalar.signature};
  }
  return value;
}

std::optional<Value> Definitions::translate_name(const std::string& name, int set) {
  if (const std::optional<Use> use = use_of(name, set)) {
    const Value& value = translations_.at(*use);
    return set != no_set && definitions_[use->first].role == Role::field ? at_rows(value, set)
                                                                         : value;
  }
  if (set == no_set) return translate_predefined(name);
  const Scope& scope = open(set);
  if (const auto column = scope.columns.find(name); column != scope.columns.end())
    return column->second;
  if (name == "normal") return scope.normal;
  if (name == "x" || name == "y" || name == "z")
    throw InputError(fmt::format("{} has no column {}", quote(sets_[set].name), name));
  std::optional<Value> value = translate_predefined(name);
  if (!value || !graph_[(*value)[0].node].per_cell) return value;
  return Translation{.node = set_statistics::in_own_cell(graph_, set, (*value)[0].node),
                     .signature = value->signature()};
}

std::optional<Value> Definitions::translate_predefined(const std::string& name) {
  if (name == "pi") return number(graph_, std::numbers::pi);
  if (!has_grid_ || !is_predefined(name)) return std::nullopt;
  // The reserved names come in threes: positions, indices, spacings, then the clock's slots.
  const auto which = static_cast<int>(std::ranges::find(reserved, name) - reserved.begin());
  const int third = which % 3;
  const NodeId node = name == "dV"      ? geometry::volume(graph_)
                      : name == "level" ? geometry::level(graph_)
                      : which < 3       ? geometry::position(graph_, third)
                      : which < 6       ? graph_.cell_index(third, true)
                      : which < 9       ? geometry::width(graph_, third)
                                        : graph_.input(third);
  const bool is_clock = which >= 9 && which < 12;
  return with_signature(
      graph_,
      {.node = node, .timed = name == "t", .sites = which < 3 || is_clock ? Sites{} : at_centres},
      name, {});
}

}  // namespace onepass::detail
