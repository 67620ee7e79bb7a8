#include "diagnostics/language/dependencies.hpp"

#include "diagnostics/language/definitions.hpp"
#include "reductions/base/text.hpp"

namespace onepass {

Dependencies detail::find_dependencies(
    const Expression& value,
    const std::function<const Expression*(const std::string&)>& definition_of) {
  Dependencies found;
  for (std::vector open{&value}; !open.empty();) {
    const Expression& expression = *open.back();
    open.pop_back();
    for (const SyntaxNode& term : parse_or_report(prefix(expression.origin), expression)) {
      if (term.kind == SyntaxNode::Kind::call) found.functions.insert(term.name);
      if (term.kind != SyntaxNode::Kind::name || !found.names.insert(term.name).second) continue;
      const Expression* definition = definition_of(term.name);
      if (definition == nullptr && !is_predefined(term.name)) found.undefined.insert(term.name);
      if (definition != nullptr && !definition->text.empty()) open.push_back(definition);
    }
  }
  for (const char* name : {"t", "step", "dt"}) found.uses_clock |= found.names.contains(name);
  for (const char* name : {"rate", "time_mean", "time_integral"})
    found.uses_time_functions |= found.functions.contains(name);
  return found;
}

Dependencies dependencies(const Expression& value,
                          const std::map<std::string, Expression>& definitions) {
  return detail::find_dependencies(value, [&](const std::string& name) {
    const auto found = definitions.find(name);
    return found == definitions.end() ? nullptr : &found->second;
  });
}

}  // namespace onepass
