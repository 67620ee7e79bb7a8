#pragma once
// Values that are not there. A field has none in a cell that holds its fill value, and a mean has
// none over no cells. That differs from a NaN in the data, which is a value and spoils what reads
// it.

#include "reductions/graph/quantity.hpp"

namespace onepass::detail {

/// Declares that a field has no value where it holds `fill_value`.
void mark_missing(Quantity field, double fill_value);

/// Declares that a result has no value where `total`, its count of cells or their weight, is 0.
/// Returns the result.
Quantity unless_empty(Quantity result, Quantity total);

/// The condition that everything a node is computed from has a value, or no_node if that is always
/// so. Of a per-cell node it is per-cell, and looks only at the fields. Of a result, it is a result
/// with the same keys or with some of them.
NodeId has_value(Graph& graph, NodeId id);

/// The condition that all the cells whose centred fields a node reads are within the graph's mask.
NodeId reads_within_mask(Graph& graph, NodeId id);

/// Both conditions. Either may be no_node, which always holds.
NodeId both(Graph& graph, NodeId a, NodeId b);

/// A per-cell node, with NaN in the cells where it has no value.
NodeId nan_if_missing(Graph& graph, NodeId id);

}  // namespace onepass::detail
