#include "diagnostics/language/expansion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

/// Shows the expression, or the part of it near the fault, with a mark under the fault.
[[noreturn]] void show_fault(const std::string& label, const Expression& expression,
                             const ExpressionFault& fault) {
  constexpr std::size_t context = 60;
  const std::size_t start = fault.position > context ? fault.position - context : 0;
  throw InputError(
      fmt::format("{}{} (column {})\n    {}\n    {:>{}}", label, fault.what(), fault.position + 1,
                  printable(std::string_view(expression.text).substr(start, 2 * context)), "^",
                  fault.position - start + 1));
}

/// Matches a call's arguments with a function's parameters, by position or by name.
std::map<std::string, Argument> bind_arguments(const SyntaxNode& call,
                                               const UserFunction& function) {
  const std::vector<std::string>& names = function.parameters;
  const auto refuse = [&](const std::string& cause) {
    throw ExpressionFault(call.position,
                          fmt::format("{}({}): {}", function.name, fmt::join(names, ", "), cause));
  };
  if (call.arguments.size() != names.size()) {
    refuse(fmt::format("it takes {} argument{}, not {}", names.size(), names.size() == 1 ? "" : "s",
                       call.arguments.size()));
  }
  std::map<std::string, Argument> bound;
  for (const Argument& argument : call.arguments) {
    const std::string& name = argument.keyword.empty() ? names[bound.size()] : argument.keyword;
    if (std::ranges::count(names, name) == 0) refuse("it has no argument " + quote(name));
    if (!bound.try_emplace(name, argument).second) refuse(quote(name) + " is given twice");
  }
  return bound;
}

}  // namespace

Syntax parse_or_report(const std::string& label, const Expression& expression) {
  try {
    return parse(expression.text);
  } catch (const ExpressionFault& fault) {
    show_fault(label, expression, fault);
  }
}

std::string key_of_name(std::string_view name) {
  if (!is_heading(name)) return std::string(name);
  std::string key(name.substr(0, name.find('(')));
  std::erase(key, ' ');
  return key + "()";
}

UserFunction::UserFunction(const std::string& heading, Expression of, const std::string& label)
    : body(std::move(of)) {
  const Syntax terms = parse_or_report(label, heading);
  const SyntaxNode& call = terms.back();
  bool is_plain = call.kind == SyntaxNode::Kind::call && is_name(call.name);
  for (const Argument& argument : call.arguments) {
    const SyntaxNode& parameter = terms[argument.term];
    is_plain &= argument.keyword.empty() && parameter.kind == SyntaxNode::Kind::name;
    if (is_plain && std::ranges::count(parameters, parameter.name) > 0)
      throw InputError(label + "it has two arguments named " + quote(parameter.name));
    parameters.push_back(parameter.name);
  }
  if (!is_plain) throw InputError(label + "write its name and its arguments' names, as in f(a, b)");
  name = call.name;
  syntax = parse_or_report(label, body);
}

Expansion::Expansion(const Expression& expression, const Syntax& parsed, std::string label,
                     const FindFunction& find)
    : expression_(&expression), label_(std::move(label)) {
  if (parsed.empty()) return;  // A stored field or a parameter has no expression.
  try {
    const int root = splice(parsed, 0, {}, find);
    if (!called.empty()) keep_only(root);
  } catch (const ExpressionFault& fault) {
    report(fault);
  }
}

void Expansion::report(const ExpressionFault& fault) const {
  for (auto function = called.rbegin(); function != called.rend(); ++function) {
    const std::size_t start = start_of(*function);
    if (fault.position < start) continue;
    const Expression& body = (*function)->body;
    show_fault(fmt::format("{}in {}(){}: ", label_, (*function)->name,
                           body.origin.empty() ? "" : " of " + printable(body.origin)),
               body, {fault.position - start, fault.what()});
  }
  show_fault(label_, *expression_, fault);
}

std::size_t Expansion::start_of(const UserFunction* function) const {
  std::size_t start = expression_->text.size() + 1;
  for (auto earlier = called.begin(); *earlier != function; ++earlier)
    start += (*earlier)->body.text.size() + 1;
  return start;
}

int Expansion::add(SyntaxNode term) {
  syntax.push_back(std::move(term));
  return static_cast<int>(syntax.size()) - 1;
}

int Expansion::splice(const Syntax& terms, std::size_t start, const Bound& bound,
                      const FindFunction& find) {
  using Kind = SyntaxNode::Kind;
  std::vector<int> made;
  for (SyntaxNode term : terms) {
    term.position += start;
    for (Argument& argument : term.arguments) {
      if (const auto given = bound.find(argument.text); given != bound.end())
        argument.text = given->second.text;
      argument.term = made[argument.term];
      argument.position += start;
    }
    const auto given = term.kind == Kind::call ? bound.end() : bound.find(term.name);
    const UserFunction* function = term.kind == Kind::call ? find(term.name) : nullptr;
    if (given != bound.end()) {
      made.push_back(term.kind == Kind::label ? as_label(given->second.term) : given->second.term);
    } else {
      made.push_back(function != nullptr ? splice_call(term, *function, find)
                                         : add(std::move(term)));
    }
  }
  return made.back();
}

int Expansion::splice_call(const SyntaxNode& call, const UserFunction& function,
                           const FindFunction& find) {
  if (const auto first = std::ranges::find(open_, &function); first != open_.end()) {
    std::string cycle;
    for (auto link = first; link != open_.end(); ++link) cycle += (*link)->name + " -> ";
    throw ExpressionFault(call.position, "a function cannot call itself: " + cycle + call.name);
  }
  if (open_.size() == max_call_depth) {
    throw ExpressionFault(call.position,
                          fmt::format("functions call each other over {} deep", max_call_depth));
  }
  added_terms += function.syntax.size();
  if (added_terms > max_expanded_terms) {
    throw ExpressionFault(call.position, fmt::format("written out, the calls have over {} terms",
                                                     max_expanded_terms));
  }
  const Bound bound = bind_arguments(call, function);
  if (std::ranges::count(called, &function) == 0) called.push_back(&function);
  open_.push_back(&function);
  const int root = splice(function.syntax, start_of(&function), bound, find);
  open_.pop_back();
  return root;
}

int Expansion::as_label(int term) {
  const auto label = [&](int name) {
    SyntaxNode made = syntax[name];
    if (made.kind != SyntaxNode::Kind::name && made.kind != SyntaxNode::Kind::label)
      throw ExpressionFault(made.position, "the name of a dimension belongs here");
    made.kind = SyntaxNode::Kind::label;
    ++added_terms;
    return add(std::move(made));
  };
  if (!syntax[term].has_items()) return label(term);
  SyntaxNode list = syntax[term];
  for (Argument& item : list.arguments) item.term = label(item.term);
  return add(std::move(list));
}

/// An argument that was used only as a label, or not at all, need not have a value.
void Expansion::keep_only(int root) {
  std::vector<bool> is_used(root + 1);
  is_used[root] = true;
  for (int term = root; term >= 0; --term) {
    for (const Argument& argument : syntax[term].arguments)
      is_used[argument.term] = is_used[argument.term] || is_used[term];
  }
  Syntax all = std::exchange(syntax, {});
  std::vector<int> kept(root + 1);
  for (int term = 0; term <= root; ++term) {
    if (!is_used[term]) continue;
    for (Argument& argument : all[term].arguments) argument.term = kept[argument.term];
    kept[term] = add(std::move(all[term]));
  }
}

}  // namespace onepass::detail
