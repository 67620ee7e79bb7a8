#pragma once
// A diagnostic that is a large map has its values with the owners of its entries. They are put
// together only for a row that is written, and for a host that asks for them.

#include <span>

#include "diagnostics/service/columns.hpp"

namespace onepass::detail {

/// How a diagnostic's values in a row are shared out. An entry has one for each component. It is
/// empty if every rank has them all.
Share share_of(const Graph& graph, const Value& value, const Sharing& sharing);

/// How many of a diagnostic's values in a row this rank has.
std::size_t width_here(const Graph& graph, const Value& value, const Sharing& sharing);

/// Writes those values. They are complete after `values.wait()`.
void fill_here(const Graph& graph, const Value& value, const Sharing& sharing, const Values& values,
               std::span<double> out);

}  // namespace onepass::detail
