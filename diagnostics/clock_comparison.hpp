#pragma once

#include "reductions/compiler/graph.hpp"

namespace onepass::detail {

/// A host's time is a long sum. Ten million additions err by about this much of their total at
/// worst.
constexpr double time_round_off = 1e-9;
/// The allowance also stays below this much of a step, so that it never picks an earlier one.
constexpr double round_off_in_steps = 0.01;

/// If a node that is computed from t is a comparison, and involves no cell, then the same with
/// sides taken as equal within that allowance. Otherwise the node itself.
NodeId allow_for_round_off(Graph& graph, NodeId id);

}  // namespace onepass::detail
