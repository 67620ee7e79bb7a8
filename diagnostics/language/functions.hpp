#pragma once
// The functions of the expression language.

#include "diagnostics/language/syntax.hpp"
#include "diagnostics/language/value.hpp"

namespace onepass::detail {

class Call;
class TimeFields;

/// The definition in which a call stands.
struct Owner {
  int position = 0;  ///< It keeps the time functions of different definitions apart.
  /// A hash of its name or, if it has none, of the trigger whose windows it follows.
  std::uint64_t name = 0;
  TimeFields* time_fields = nullptr;
};

/// The value of an operand. Throws ExpressionFault if it is a list or a key, which have none.
const Value& operand(const Syntax& syntax, const std::vector<Value>& values, int term);

/// Translates a call. `values` has those of the earlier terms, and `others` are the users'
/// functions, for suggestions. Throws ExpressionFault.
Value call(Graph& graph, const Syntax& syntax, const std::vector<Value>& values, const Owner& owner,
           const std::vector<std::string>& others);

bool is_language_function(const std::string& name);
/// Whether a call's value in a cell or a row needs only its arguments' values there.
bool is_pointwise(const SyntaxNode& call);

/// A function of scalars, which call() applies to each component.
using Function = std::function<Translation(Call&)>;
/// A function that takes vectors and matrices whole.
using VectorFunction = std::function<Value(Call&)>;

/// These add their functions to the language's tables.
void add_result_functions(std::map<std::string, Function>& table);
void add_linear_algebra(std::map<std::string, VectorFunction>& table);
void add_spectral_functions(std::map<std::string, VectorFunction>& table);
void add_vector_calculus(std::map<std::string, VectorFunction>& table);

}  // namespace onepass::detail
