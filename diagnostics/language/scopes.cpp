#include "diagnostics/language/scopes.hpp"

#include <algorithm>
#include <map>

#include "diagnostics/language/functions.hpp"

namespace onepass::detail {

Syntax in_scopes(Syntax syntax, int outer, const std::function<int(const SyntaxNode&)>& find_set) {
  const auto of_in = [](const SyntaxNode& term) {
    return std::ranges::find(term.arguments, "of", &Argument::keyword);
  };
  const auto has_of = [&](const SyntaxNode& term) { return of_in(term) != term.arguments.end(); };
  if (syntax.empty() || (outer == no_set && std::ranges::none_of(syntax, has_of))) return syntax;
  const auto of_arguments = [&](const SyntaxNode& term, int own) {
    if (has_of(term)) return find_set(syntax[of_in(term)->term]);
    return term.kind != SyntaxNode::Kind::call || is_pointwise(term) ? own : no_set;
  };

  // For each term, its new position for each set within which it stands.
  std::vector<std::map<int, int>> places(syntax.size());
  places.back()[outer] = 0;
  for (std::size_t i = syntax.size(); i-- > 0;) {
    for (const auto& [set, place] : places[i]) {
      const int inner = of_arguments(syntax[i], set);
      for (const Argument& argument : syntax[i].arguments) places[argument.term][inner] = 0;
    }
  }
  Syntax scoped;
  for (std::size_t i = 0; i < syntax.size(); ++i) {
    for (auto& [set, place] : places[i]) {
      place = static_cast<int>(scoped.size());
      SyntaxNode& term = scoped.emplace_back(syntax[i]);
      term.set = set;
      const int inner = of_arguments(syntax[i], set);
      for (Argument& argument : term.arguments) argument.term = places[argument.term].at(inner);
    }
  }
  return scoped;
}

}  // namespace onepass::detail
