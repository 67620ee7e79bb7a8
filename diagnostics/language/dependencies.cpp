#include "diagnostics/language/dependencies.hpp"

#include "diagnostics/language/definitions.hpp"
#include "diagnostics/schedule/history.hpp"
#include "reductions/base/text.hpp"

namespace onepass {
namespace {

/// Turns the axes in by=y and by=(z, y) into labels, since there they do not stand for values.
detail::Syntax with_axes_as_labels(detail::Syntax syntax) {
  using Kind = detail::SyntaxNode::Kind;
  for (const detail::SyntaxNode& call : syntax) {
    for (const detail::Argument& by : call.arguments) {
      if (by.keyword != "by") continue;
      const bool is_list = syntax[by.term].has_items();
      for (const detail::Argument& item : is_list ? syntax[by.term].arguments : std::vector{by}) {
        detail::SyntaxNode& key = syntax[item.term];
        if (key.name == "x" || key.name == "y" || key.name == "z" ||
            detail::axis_of_faces(key.name))
          key.kind = Kind::label;
      }
    }
  }
  return syntax;
}

}  // namespace

Dependencies detail::find_dependencies(
    const Scoped& value, const std::function<Scoped(const std::string&)>& definition_of) {
  Dependencies found;
  for (std::vector open{value}; !open.empty();) {
    const Expression& expression = *open.back().expression;
    const FindFunction function_of = std::move(open.back().function_of);
    open.pop_back();
    const std::string label = prefix(expression.origin);
    const Expansion expansion(expression, parse_or_report(label, expression), label, function_of);
    for (const UserFunction* function : expansion.called) found.functions.insert(function->name);
    for (const SyntaxNode& term : with_axes_as_labels(expansion.syntax)) {
      if (term.kind == SyntaxNode::Kind::call) {
        found.functions.insert(term.name);
        for (const NamedTimeFunction& named : named_time_functions)
          found.uses_time_functions |= term.name == named.name;
      }
      if (term.kind != SyntaxNode::Kind::name || !found.names.insert(term.name).second) continue;
      const Scoped used = definition_of(term.name);
      if (used.expression == nullptr && !is_predefined(term.name))
        found.undefined.insert(term.name);
      if (used.expression != nullptr && !used.expression->text.empty()) open.push_back(used);
    }
  }
  for (const char* name : {"t", "step", "dt"}) found.uses_clock |= found.names.contains(name);
  return found;
}

Dependencies dependencies(const Expression& value,
                          const std::map<std::string, Expression>& definitions) {
  std::map<std::string, detail::UserFunction> functions;
  for (const auto& [name, body] : definitions) {
    if (!detail::is_heading(name)) continue;
    const detail::UserFunction function(name, body, detail::prefix(body.origin));
    functions.try_emplace(function.name, function);
  }
  const auto find_in = [](const auto& all) {
    return [&all](const std::string& name) {
      const auto found = all.find(name);
      return found == all.end() ? nullptr : &found->second;
    };
  };
  return detail::find_dependencies({&value, find_in(functions)}, [&](const std::string& name) {
    return detail::Scoped{find_in(definitions)(name), find_in(functions)};
  });
}

}  // namespace onepass
