#pragma once

#include "diagnostics/language/definitions.hpp"

namespace onepass::detail {

/// The input that holds Instant::round_off(). It is a parameter that the service sets itself, and
/// comes before the host's parameters.
constexpr int round_off_slot = first_parameter_slot;

/// If a node that is computed from t is a comparison, and involves no cell, then the same with
/// sides taken as equal within the time's round-off. Otherwise the node itself.
NodeId allow_for_round_off(Graph& graph, NodeId id);

}  // namespace onepass::detail
