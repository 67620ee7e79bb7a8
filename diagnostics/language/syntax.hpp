#pragma once
// The parser of expressions. It knows the grammar, and nothing of what the names mean.

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "reductions/graph/graph.hpp"

namespace onepass::detail {

/// A fault at one place in an expression. Whoever knows the expression's origin reports it.
struct ExpressionFault : std::runtime_error {
  ExpressionFault(std::size_t at, const std::string& message)
      : std::runtime_error(message), position(at) {}
  std::size_t position;
};

struct Argument {
  int term = 0;
  std::string keyword = {};  ///< Empty if it is positional.
  std::size_t position = 0;  ///< Of the keyword.
  std::string text = {};     ///< Of a call's positional argument, as it was typed, if it is short.
};

struct SyntaxNode {
  enum class Kind : std::uint8_t {
    number,
    name,
    call,
    operation,
    vector,  ///< [a, b]
    index,   ///< a[i] or a[i, j], with `a` as the first argument.
    list,    ///< (a, b), which can only be an argument, as in by=(y, x).
    label,   ///< Names a dimension, as k does in over=k, whatever definitions there are.
  };

  [[nodiscard]] bool has_items() const { return kind == Kind::vector || kind == Kind::list; }

  Kind kind = Kind::number;
  std::size_t position = 0;
  std::string name = {};  ///< A number that `value` may round has its text here.
  double value = 0;
  Op op = Op::negate;
  int set = no_set;  ///< The set within which it stands. See in_scopes().
  std::vector<Argument> arguments = {};
};

/// An expression as a list of terms. Each comes after its arguments, so the last is the whole.
using Syntax = std::vector<SyntaxNode>;

constexpr int max_nesting = 200;

/// Throws ExpressionFault.
Syntax parse(std::string_view text);

/// The axis of a key such as y_faces.
std::optional<int> axis_of_faces(std::string_view name);

}  // namespace onepass::detail
