#pragma once
// How a diagnostic is laid out in a row.

#include <span>
#include <string>
#include <vector>

#include "diagnostics/definitions.hpp"
#include "onepass/sink.hpp"
#include "reductions/values.hpp"

namespace onepass::detail {

struct Diagnostic {
  const Definition* definition = nullptr;
  Details details;
  Meaning meaning;
};

/// Throws InputError if two datasets would have one name.
Layout lay_out(const Graph& graph, const std::vector<const Diagnostic*>& diagnostics);

/// How many values a diagnostic has in a row.
std::size_t width_of(const Graph& graph, const Meaning& meaning);

void fill(const Grid& grid, const Meaning& meaning, const Values& values, std::span<double> out);

}  // namespace onepass::detail
