#include "diagnostics/language/definitions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <set>
#include <utility>

#include "diagnostics/language/suggestion.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"
#include "reductions/graph/missing.hpp"
#include "reductions/statistics/geometry.hpp"

namespace onepass::detail {
namespace {

constexpr std::array<std::string_view, 16> reserved{
    "x", "y", "z", "ix", "iy", "iz", "dx", "dy", "dz", "t", "step", "dt", "pi", "and", "or", "not"};

const char* describe(Role role) {
  constexpr std::array names{"stored field", "parameter",  "constant",
                             "field",        "diagnostic", "built-in"};
  return names[static_cast<std::size_t>(role)];
}

/// Shows the expression, or the part of it near the fault, with a mark under the fault.
[[noreturn]] void report(const std::string& label, const Expression& expression,
                         const ExpressionFault& fault) {
  constexpr std::size_t context = 60;
  const std::size_t start = fault.position > context ? fault.position - context : 0;
  throw InputError(
      fmt::format("{}{} (column {})\n    {}\n    {:>{}}", label, fault.what(), fault.position + 1,
                  printable(std::string_view(expression.text).substr(start, 2 * context)), "^",
                  fault.position - start + 1));
}

std::uint64_t signature_of(const SyntaxNode& term, const std::vector<Translation>& translations) {
  std::vector<Argument> arguments = term.arguments;
  std::ranges::stable_sort(arguments, {}, &Argument::keyword);
  std::uint64_t hash =
      hash_of(term.kind == SyntaxNode::Kind::operation ? name_of(term.op) : term.name);
  for (const Argument& argument : arguments) {
    hash = hash_of(translations[argument.term].signature, hash_of(argument.keyword, hash));
  }
  return hash;
}

/// Whether an operation adds, subtracts, multiplies or divides in a way that leaves a histogram.
bool scales_a_histogram(const Graph& graph, const SyntaxNode& term,
                        const std::vector<Translation>& translations) {
  const Translation& left = translations[term.arguments.front().term];
  const Translation& right = translations[term.arguments.back().term];
  const auto is_number = [&](const Translation& operand) {
    return !graph[operand.node].per_cell && graph[operand.node].keys == no_keys;
  };
  const bool adds = term.op == Op::add || term.op == Op::subtract || term.op == Op::negate;
  if (!adds && term.op != Op::multiply && term.op != Op::divide) return false;
  if (left.counts_cells) return is_number(right) || (adds && right.counts_cells);
  return right.counts_cells && is_number(left) && term.op != Op::divide;
}

/// Takes a node that is computed from t. If it is a comparison that involves no cell, this returns
/// one whose sides count as equal within the time's round-off. Otherwise it returns the node.
NodeId allow_for_round_off(Graph& graph, NodeId id) {
  const Node node = graph[id];
  const bool holds_if_equal = node.op == Op::less_equal || node.op == Op::equal;
  const bool compares = holds_if_equal || node.op == Op::less || node.op == Op::not_equal;
  if (node.form != Form::arithmetic || !compares || node.per_cell || node.passes > 0 ||
      node.over_time) {
    return id;
  }
  // In t - 0.9 >= 0, the round-off is that of t and 0.9, so those are compared.
  Operands sides = node.operands;
  for (const int zero : {0, 1}) {
    const Node& side = graph[node.operands[zero]];
    const Node& other = graph[node.operands[1 - zero]];
    const bool differs = other.form == Form::arithmetic && other.op == Op::subtract;
    if (side.form == Form::constant && side.constant == 0 && differs) sides = other.operands;
  }
  const Quantity a(graph, sides[0]);
  const Quantity b(graph, sides[1]);
  const Quantity size = operate(Op::minimum, operate(Op::abs, a), operate(Op::abs, b));
  const Quantity near =
      operate(Op::abs, a - b) < size * Quantity(graph, graph.input(round_off_slot));
  return select(near, holds_if_equal ? 1.0 : 0.0, Quantity(graph, id));
}

}  // namespace

Syntax parse_or_report(const std::string& label, const Expression& expression) {
  try {
    return parse(expression.text);
  } catch (const ExpressionFault& fault) {
    report(label, expression, fault);
  }
}

bool is_predefined(std::string_view name) {
  return name == "dV" || name == "level" || std::ranges::find(reserved, name) != reserved.end();
}

std::string Definition::label() const {
  return fmt::format("{}{} {}: ", prefix(expression.origin), describe(role), quote(name));
}

Definitions::Definitions(const std::optional<Grid>& grid)
    : has_grid_(grid.has_value()),
      mesh_(std::make_shared<Mesh>(grid.value_or(Grid{}))),
      graph_(mesh_) {
  graph_.scratch_field = 1;  // After the stored fields, and a store's destination.
}

void Definitions::set_mesh(std::shared_ptr<const Mesh> mesh) {
  mesh_ = std::move(mesh);
  restart();
}

void Definitions::define(Definition definition) {
  const std::string& name = definition.name;
  const auto refuse = [&](const std::string& why) { throw InputError(definition.label() + why); };
  if (!is_name(name) || name.size() > max_name_length) {
    refuse(fmt::format("a name is up to {} ASCII letters, digits and '_', and starts with no digit",
                       max_name_length));
  }
  if (std::ranges::find(reserved, name) != reserved.end()) refuse("that name is reserved");
  if (definitions_.size() == max_definitions) {
    refuse(fmt::format("there are more than {} definitions", max_definitions));
  }
  auto& names = definition.role == Role::builtin ? builtins_ : names_;
  if (const auto taken = names.find(name); taken != names.end()) {
    const Definition& first = definitions_[taken->second];
    const std::string& origin = first.expression.origin;
    refuse(fmt::format("the name is already that of a {}{}", describe(first.role),
                       origin.empty() ? "" : " (" + printable(origin) + ")"));
  }
  if (definition.role != Role::field && definition.role != Role::parameter) {
    definition.syntax = parse_or_report(definition.label(), definition.expression);
  }
  if (definition.role == Role::field) ++graph_.scratch_field;
  names[name] = definitions_.size();
  definitions_.push_back(std::move(definition));
  translations_.clear();  // The new name may hide a built-in.
  has_volume_ = false;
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

void Definitions::restart() {
  validate(mesh_->grid);
  graph_.scratch_field = std::exchange(graph_, Graph(mesh_)).scratch_field;
  graph_.readable = readable_;
  has_volume_ = false;
  translations_.clear();
  history_keys_.clear();
}

void Definitions::translate_volume() {
  if (has_volume_ || mesh_->geometry.volume.empty()) return;
  graph_.own_volume = no_node;
  translations_.clear();
  const Translation volume = translate_unnamed(mesh_->geometry.volume, "volume: ");
  if (graph_[volume.node].passes > 0 || graph_[volume.node].over_time) {
    throw InputError("volume: it cannot use reductions or earlier rows");
  }
  graph_.own_volume = staggering::centre(graph_, {volume.node, volume.sites}).node;
  translations_.clear();  // They were made while dV meant the coordinates' own volume.
  has_volume_ = true;
}

Translation Definitions::translate(const Definition& definition) {
  translate_volume();
  translate_names({{.kind = SyntaxNode::Kind::name, .name = definition.name}});
  return translations_.at(&definition - definitions_.data());
}

Translation Definitions::translate(const Expression& expression, const std::string& label) {
  translate_volume();
  const std::string start = prefix(expression.origin) + prefix(label);
  const Translation translation = translate_unnamed(expression, start);
  if (translation.recorded == Recorded::key)
    throw InputError(start + "bin() makes a key, not a value");
  return translation;
}

Translation Definitions::translate_unnamed(const Expression& expression, const std::string& label) {
  const Syntax syntax = parse_or_report(label, expression);
  translate_names(syntax);
  return translate_terms({expression, syntax, label, "", static_cast<int>(max_definitions)});
}

void Definitions::translate_names(const Syntax& syntax) {
  struct Frame {
    const Syntax* syntax;
    std::size_t position;
    std::size_t next_term = 0;
  };
  std::vector<Frame> stack{{&syntax, definitions_.size()}};
  std::set<std::size_t> open;
  while (true) {
    Frame& frame = stack.back();
    if (frame.next_term == frame.syntax->size()) {
      if (stack.size() == 1) return;
      const Translation translation = translate_definition(frame.position);
      translations_[frame.position] = translation;
      stack.pop_back();
      continue;
    }
    const SyntaxNode& term = (*frame.syntax)[frame.next_term++];
    const auto used = term.kind == SyntaxNode::Kind::name ? position_of(term.name) : std::nullopt;
    if (!used || translations_.contains(*used)) continue;
    if (!open.insert(*used).second) {
      std::string cycle;
      for (auto link = std::ranges::find(stack, *used, &Frame::position);
           link != stack.end() && cycle.size() < 300; ++link) {
        cycle += definitions_[link->position].name + " -> ";
      }
      throw InputError(fmt::format("{}it is defined in a cycle: {}{}", definitions_[*used].label(),
                                   cycle, term.name));
    }
    stack.push_back({&definitions_[*used].syntax, *used});
  }
}

Translation Definitions::translate_definition(std::size_t position) {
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
  Translation translation =
      translate_terms({definition.expression, definition.syntax, definition.label(),
                       definition.name, static_cast<int>(position)});
  const Node& node = graph_[translation.node];
  if (definition.role == Role::constant && node.form != Form::constant) {
    throw InputError(definition.label() + "it may use only numbers and other constants");
  }
  if (definition.role == Role::constant) translation.sites = {};
  if (definition.role == Role::diagnostic && node.per_cell) {
    throw InputError(
        definition.label() +
        "it varies from cell to cell, or mixes results with different keys, such as profiles along "
        "different axes or maps in different orders; wrap it in a reduction such as mean() or "
        "max()");
  }
  return translation;
}

Translation Definitions::translate_terms(const Subject& subject) {
  const Syntax& syntax = subject.syntax;
  std::vector<Translation> translations;
  try {
    for (const SyntaxNode& term : syntax) {
      Translation translation;
      const bool timed = std::ranges::any_of(term.arguments, [&](const Argument& argument) {
        return translations[argument.term].timed;
      });
      if (term.kind == SyntaxNode::Kind::number) {
        translation.node = graph_.constant(term.value);
      } else if (term.kind == SyntaxNode::Kind::name) {
        translation = translate_name(term, subject.name);
      } else if (term.kind == SyntaxNode::Kind::call) {
        translation = call(graph_, syntax, translations, subject.owner);
      } else if (term.kind == SyntaxNode::Kind::operation) {
        const auto at = [&](std::size_t i) {
          return i < term.arguments.size() ? operand(syntax, translations, term.arguments[i].term)
                                           : Sited{};
        };
        translation = Translation::of(staggering::operate(graph_, term.op, {at(0), at(1)}));
        translation.counts_cells = scales_a_histogram(graph_, term, translations);
        if (timed) translation.node = allow_for_round_off(graph_, translation.node);
      }
      translation.timed |= timed;
      const Node node =
          translation.node == no_node ? Node{{Form::input}} : graph_[translation.node];
      if (node.form == Form::constant && translation.recorded == Recorded::real) {
        translation.signature = hash_of(bits_of(node.constant), hash_of("number"));
      } else if (term.kind != SyntaxNode::Kind::name) {
        translation.signature = signature_of(term, translations);
      }
      if (node.form == Form::time_function) {
        history_keys_.try_emplace(translation.node,
                                  hash_of(translation.signature, hash_of(subject.name)));
      }
      if (graph_.size() > max_nodes) {
        throw ExpressionFault(
            term.position, fmt::format("the expressions hold more than {} operations", max_nodes));
      }
      translations.push_back(translation);
    }
  } catch (const ExpressionFault& fault) {
    report(subject.label, subject.expression, fault);
  } catch (const InputError& error) {
    report(subject.label, subject.expression, {syntax[translations.size()].position, error.what()});
  }
  return translations.back();
}

Translation Definitions::translate_name(const SyntaxNode& term, const std::string& user) {
  if (const auto position = position_of(term.name)) return translations_.at(*position);
  const auto which = static_cast<int>(std::ranges::find(reserved, term.name) - reserved.begin());
  // Unlike the reserved names, these two may be hidden by a definition.
  if (has_grid_ && (term.name == "dV" || term.name == "level")) {
    return {.node = term.name == "dV" ? geometry::volume(graph_) : geometry::level(graph_),
            .signature = hash_of(term.name),
            .sites = at_centres};
  }
  if (which == std::ssize(reserved)) {
    std::vector<std::string> names;
    names.reserve(definitions_.size());
    for (const Definition& definition : definitions_) names.push_back(definition.name);
    names.insert(names.end(), reserved.begin(), reserved.end() - 3);
    if (has_grid_) names.insert(names.end(), {"dV", "level"});
    throw ExpressionFault(term.position,
                          "unknown name " + quote(term.name) + suggestion(term.name, names, user));
  }
  if (term.name == "pi") return {graph_.constant(std::numbers::pi)};
  if (!has_grid_) throw ExpressionFault(term.position, quote(term.name) + " is not known here");
  // The reserved names come in threes: positions, indices, spacings, then the clock's slots.
  const int third = which % 3;
  const NodeId node = which < 3   ? geometry::position(graph_, third)
                      : which < 6 ? graph_.cell_index(third, true)
                      : which < 9 ? geometry::width(graph_, third)
                                  : graph_.input(third);
  return {.node = node,
          .signature = hash_of(term.name),
          .timed = term.name == "t",
          .sites = which >= 3 && which < 9 ? at_centres : Sites{}};
}

}  // namespace onepass::detail
