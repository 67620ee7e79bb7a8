#pragma once
// A keyed result as an array: functions along its dimensions, and arithmetic with its coordinates.
// `which` has a bit for each of the result's keys to work along.

#include "reductions/graph/quantity.hpp"

namespace onepass::detail::statistics {

/// Turns a per-cell node into a result, if it is made only of results and of coordinates along
/// their planes, in the cell or in its neighbours. y*U and ddy(U) are two such. The result has the
/// keys of `like`, or else of its widest part. Any other node is returned as it is.
NodeId as_result(Graph& graph, NodeId root, NodeId like = no_node);

// These reduce along any of the keys. A plane in which no cell counts is left out.

Quantity sum_of_entries(Quantity result, unsigned which);
/// Each entry is multiplied by the width of its plane, bin or shell.
Quantity integral_of_entries(Quantity result, unsigned which);
/// Planes weigh by the volume of their cells.
Quantity mean_of_entries(Quantity result, unsigned which);
Quantity min_of_entries(Quantity result, unsigned which);
Quantity max_of_entries(Quantity result, unsigned which);

// These work along one key. A position or a level may be a result with some of the other keys.

Quantity cumsum(Quantity result, unsigned which);
/// The coordinate of the first least or greatest entry that is not NaN, or NaN if all are.
Quantity idxmin(Quantity result, unsigned which);
Quantity idxmax(Quantity result, unsigned which);
/// As numpy.interp: linear between the entries, and constant beyond the first and the last.
Quantity interp(Quantity result, unsigned which, Quantity position);
/// The first coordinate at which the line through the entries reaches a level, or NaN.
Quantity crossing(Quantity result, unsigned which, Quantity level);

}  // namespace onepass::detail::statistics
