#pragma once

#include "diagnostics/service/diagnostic_set.hpp"
#include "diagnostics/service/fields.hpp"

namespace onepass::detail {

/// Collective. Throws InputError if a node or a GPU has too little memory free for large maps or
/// averaged fields. Smaller needs are not checked.
void check_memory(const Communicator& comm, const Graph& graph, const DiagnosticSet& set,
                  const Fields& fields, Backend wanted);

}  // namespace onepass::detail
