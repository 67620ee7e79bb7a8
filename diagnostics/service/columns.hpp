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
  Translation translation;
};

/// Throws InputError if two datasets would have one name.
Layout lay_out(const Graph& graph, const std::vector<const Diagnostic*>& diagnostics);

/// How many values a diagnostic has in a row.
std::size_t width_of(const Graph& graph, const Translation& translation);

void fill(const Graph& graph, const Translation& translation, const Values& values,
          std::span<double> out);

}  // namespace onepass::detail
