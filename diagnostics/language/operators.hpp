#pragma once
// The operators of the language, on scalars.

#include "diagnostics/language/syntax.hpp"
#include "diagnostics/language/value.hpp"

namespace onepass::detail {

/// The positions of the clock, and of Instant::round_off(), among the numbers that are given with
/// each sample. Parameters follow.
enum InputSlot : int { time_slot, step_slot, dt_slot, round_off_slot, first_parameter_slot };

/// Thrown where a value is needed of a name such as `k` that has met no result with that
/// coordinate.
struct UnboundName : std::exception {
  explicit UnboundName(int of) : term(of) {}
  int term;
};

/// If the name is that of a result's own coordinate, as `k` and `bin` are, this gives a node that
/// stands in for it until operate() combines it with such a result.
std::optional<NodeId> unbound_coordinate(Graph& graph, const std::string& name);

Translation number(Graph& graph, double value);

/// Gives a translation the signature that it has as `name` of arguments with these signatures. Each
/// comes with its keyword, which is empty if it is positional.
Translation with_signature(const Graph& graph, Translation made, std::string_view name,
                           std::vector<std::pair<std::string_view, std::uint64_t>> arguments);

/// Throws InputError, or UnboundName.
Translation operate(Graph& graph, Op op, std::vector<Translation> operands);

/// A per-cell value that is made only of keyed results and their coordinates, as y*U and ddy(U)
/// are, becomes a keyed result. Anything else is returned as it is.
Translation as_result(Graph& graph, Translation value);

}  // namespace onepass::detail
