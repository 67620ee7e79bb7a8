#pragma once
// What the rows of a set can do that cells cannot: read the grid at any position, and have ids.

#include "reductions/statistics/statistics.hpp"

namespace onepass::detail::set_statistics {

// These three throw InputError if the set has no position.

/// A value of the grid at each row's position, from the values around it where they lie. It is NaN
/// for a row that this rank's blocks do not reach.
Quantity interpolate(Graph& graph, int set, const Sited& value);
/// The value in the cell that holds each row.
Quantity in_own_cell(Graph& graph, int set, NodeId value);
/// The condition that a point is this rank's to count. One that has left the domain is some rank's
/// too, so that it spoils a sum and is not just dropped.
Quantity is_own(Graph& graph, int set);

/// Turns a reduction to the valid rows of a set. With planes for keys, it takes those in the
/// domain.
Over of_set(Graph& graph, Over over, int set);

/// The value at each point. It is NaN, and has no value, for one that is not selected.
Quantity values(Graph& graph, Over over);
/// The same for the particles that have these ids, which are the bits of 64-bit integers.
Quantity values(Graph& graph, Over over, const std::vector<Bits>& ids);

struct Extreme {
  Quantity value;
  /// Its row's x, y and z, and then the parts of its id, if the set is of particles and has one.
  std::vector<NodeId> row;
};
/// Of equal values it takes the one with the lowest id or, without ids, the lowest x, y and z.
Extreme extreme(Graph& graph, const Over& over, bool greatest);

}  // namespace onepass::detail::set_statistics
