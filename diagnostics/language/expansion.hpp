#pragma once
// Writes out the calls of users' functions. With f(a): a - mean(a), the expression rms(f(u))
// becomes rms(u - mean(u)). An argument may therefore be anything that the body could hold, such as
// a key.

#include <functional>
#include <optional>

#include "diagnostics/language/constants.hpp"
#include "diagnostics/language/syntax.hpp"
#include "onepass/expression.hpp"

namespace onepass::detail {

/// How many terms the bodies of functions may add to one expression, and how deep calls may go.
constexpr std::size_t max_expanded_terms = 100000;
constexpr std::size_t max_call_depth = 64;

struct UserFunction {
  std::string name;
  std::vector<std::string> parameters;
  Expression body;
  Syntax syntax;

  /// Takes a heading such as "f(a, b)". Throws InputError, which starts with `label`.
  UserFunction(const std::string& heading, Expression of, const std::string& label);
};

/// Whether the name of a definition is a function's heading.
inline bool is_heading(std::string_view name) { return name.find('(') != std::string_view::npos; }

/// Returns null for a name that is not a user's function.
using FindFunction = std::function<const UserFunction*(const std::string& name)>;

/// An expression without calls of users' functions. It borrows the expression and the functions.
class Expansion {
 public:
  /// Throws InputError, which starts with `label`, as report() does.
  Expansion(const Expression& expression, const Syntax& parsed, std::string label,
            const FindFunction& find);

  /// Throws InputError with the text around the fault, which may be in a function's body.
  [[noreturn]] void report(const ExpressionFault& fault) const;

  Syntax syntax;
  std::vector<const UserFunction*> called;
  std::size_t added_terms = 0;

 private:
  using Bound = std::map<std::string, Argument>;

  /// Adds the terms of an expression or a body, and returns the one that stands for the whole.
  int splice(const Syntax& terms, std::size_t start, const Bound& bound, const FindFunction& find);
  int splice_call(const SyntaxNode& call, const UserFunction& function, const FindFunction& find);
  int as_label(int term);
  int add(SyntaxNode term);
  /// The positions in the bodies follow those in the expression, as if the texts were joined.
  [[nodiscard]] std::size_t start_of(const UserFunction* function) const;
  void keep_only(int root);

  const Expression* expression_;
  std::string label_;
  std::vector<const UserFunction*> open_;
};

/// Parses an expression. A fault is thrown as an InputError that starts with `label`.
Syntax parse_or_report(const std::string& label, const Expression& expression);

}  // namespace onepass::detail
