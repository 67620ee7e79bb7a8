#pragma once
// How a diagnostic is laid out in a row.

#include <span>
#include <string>
#include <vector>

#include "diagnostics/language/definitions.hpp"
#include "onepass/sink.hpp"
#include "reductions/passes/values.hpp"

namespace onepass::detail {

struct Diagnostic {
  const Definition* definition = nullptr;
  Details details;
  Value value;  ///< As for_recording() returns it.
};

/// Components share their datasets, so they must be of one kind. If some are not counts, histograms
/// or extremes, all are recorded as plain numbers. Throws InputError if their dimensions differ.
Value for_recording(Graph& graph, Value value);

/// Throws InputError if two datasets would have one name.
Layout lay_out(const Graph& graph, const std::vector<const Diagnostic*>& diagnostics);

/// How many values a diagnostic has in a row.
std::size_t width_of(const Graph& graph, const Value& value);

/// The row is complete after `values.wait()`.
void fill(const Graph& graph, const Value& value, const Values& values, std::span<double> out);

}  // namespace onepass::detail
