#pragma once
// The reductions that users ask for, built from the accumulators that back ends have.

#include <optional>
#include <span>

#include "reductions/statistics/staggering.hpp"

namespace onepass::detail {

/// The arguments of a reduction: its value, which cells it takes, and how it divides them.
struct Over {
  NodeId value = no_node;  ///< At the centres.
  NodeId where = no_node;
  NodeId weight = no_node;
  Keys keys = no_keys;
  Region region = {};
  /// The value where it lies, if that is on faces. Powers and extremes are taken there.
  Sited on_faces = {};
  /// A bit for each axis along which it takes one face of each cell, which then counts by its area.
  unsigned one_face = 0;
};

namespace statistics {

/// Narrows a reduction to the cells for which it reads no missing value, and no cell outside the
/// mask.
Over without_missing(Graph& graph, Over over);

/// Narrows a reduction that is keyed by the planes along an axis, to the cells that lie on a
/// plane's lower face, or on the `last` plane's upper face.
Over beside_faces(Graph& graph, Over over, int axis, bool last);
/// Joins the results of those two into one, which is keyed by the faces.
Quantity join_faces(Quantity lower, Quantity last, int axis);

Quantity sum(Graph& graph, const Over& over);
Quantity integral(Graph& graph, const Over& over);
Quantity mean(Graph& graph, const Over& over);
Quantity rms(Graph& graph, const Over& over);
Quantity min(Graph& graph, const Over& over);
Quantity max(Graph& graph, const Over& over);
Quantity count(Graph& graph, const Over& over);
Quantity any(Graph& graph, const Over& over);
Quantity all(Graph& graph, const Over& over);
Quantity variance(Graph& graph, const Over& over);
Quantity stddev(Graph& graph, const Over& over);
Quantity skewness(Graph& graph, const Over& over);
Quantity kurtosis(Graph& graph, const Over& over);

struct Extreme {
  Quantity value;
  Quantity cell;  ///< ix + nx (iy + ny iz), or -1.
  /// On faces: a bit for each axis along which it lies on that cell's upper face.
  NodeId upper_faces = no_node;
};
Extreme argmin(Graph& graph, const Over& over);
Extreme argmax(Graph& graph, const Over& over);

/// Throws InputError for a point outside the domain.
Quantity probe(Graph& graph, Over over, const Point3& point);
/// Likewise. The result's keys are the axes that have no coordinate, in z, y, x order.
Quantity slice(Graph& graph, Over over, const std::array<std::optional<double>, 3>& position);

/// The integral along the axes that have a bit, keyed by the others in z, y, x order.
Quantity line_integral(Graph& graph, Over over, unsigned axes);

/// A cell's volume times any weight=, or no_node if all cells that share an entry weigh the same.
NodeId weight_of_cell(Graph& graph, const Over& over);
/// An exact sum of whole numbers that are not negative, and add up to at most 2^53.
Quantity whole_sum(Graph& graph, const Over& over);
/// How many cells a reduction takes.
Quantity selected_cells(Graph& graph, const Over& over);

/// Divides a histogram by its total and by its bins' widths. The bins are its last `binned` keys.
Quantity density(Quantity histogram, int binned);
/// The same result, but NaN outside its bins.
Quantity within_bins(Quantity result);
/// For a fraction from 0 to 1. It follows NumPy's default rule where all cells weigh the same, and
/// otherwise its inverted_cdf. A negative weight gives NaN.
Quantity quantile(Graph& graph, const Over& over, double fraction);

/// The arguments' power in shells over the axes that have a bit, averaged over all others but the
/// planes of `keys`. Throws InputError if the grid cannot be transformed along them.
Quantity spectrum(Graph& graph, std::span<const Sited> arguments, unsigned axes, const Keys& keys);
/// Likewise, the real part of the cross spectrum.
Quantity cospectrum(Graph& graph, const Sited& a, const Sited& b, unsigned axes, const Keys& keys);
/// The mean of `a` times `b` at each distance further along an axis.
Quantity correlation(Graph& graph, const Sited& a, const Sited& b, int axis, const Keys& keys);

enum class Helmholtz : std::uint8_t { solenoidal, compressive };
/// The spectrum of one part of a vector. The mean flow counts as solenoidal, and so do the
/// components along the axes that are not transformed.
Quantity helmholtz_spectrum(Graph& graph, std::span<const Sited> vector, Helmholtz part,
                            unsigned axes, const Keys& keys);

}  // namespace statistics
}  // namespace onepass::detail
