#pragma once

#include "diagnostics/language/definitions.hpp"

namespace onepass::detail {

/// The input that holds Instant::round_off(). It is a parameter that the service sets itself, and
/// comes before the host's parameters.
constexpr int round_off_slot = first_parameter_slot;

/// Takes a node that is computed from t. If it is a comparison that involves no cell, this returns
/// one whose sides count as equal within the time's round-off. Otherwise it returns the node.
NodeId allow_for_round_off(Graph& graph, NodeId id);

}  // namespace onepass::detail
