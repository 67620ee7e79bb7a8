#pragma once
// Values on faces, as a staggered grid has them. The node of such a value gives it on each cell's
// lower face, and the upper face is a shift by one cell.

#include <functional>
#include <span>
#include <vector>

#include "reductions/graph/quantity.hpp"

namespace onepass::detail {

/// Where a value lies along one axis. Numbers and coordinates are `any`, and take the place of
/// whatever they are combined with.
enum class Site : std::uint8_t { any, centre, face };
using Sites = std::array<Site, 3>;
constexpr Sites at_centres{Site::centre, Site::centre, Site::centre};

struct Sited {
  NodeId node = no_node;
  Sites sites{};
};

namespace staggering {

/// Interpolates a value linearly to the centres.
Sited centre(Graph& graph, Sited value);
/// The same along the axes that have a bit.
Sited centre_along(Graph& graph, Sited value, unsigned axes);
/// A function of a value, applied on each of a cell's faces and then interpolated. Whatever else
/// the function uses, such as the mean of the cell's plane, is the cell's own on all of them.
NodeId centre_of(Graph& graph, const Sited& value,
                 const std::function<Quantity(Quantity)>& function);

/// A value on one of a cell's faces, edges or nodes.
struct Face {
  Quantity value;
  unsigned upper;  ///< A bit for each axis along which that is the upper one.
};
/// The value on each face, edge or node of the cell, with x fastest. A centred value has just one.
std::vector<Face> faces_of(Graph& graph, const Sited& value);

/// If the operands lie in one place, so does the result. Otherwise they are interpolated to the
/// centres first, as they always are for comparisons and logic.
Sited operate(Graph& graph, Op op, std::array<Sited, 3> operands);
/// The least on all of a cell's faces.
NodeId least_on_faces(Graph& graph, const Sited& value);
Sited derivative(Graph& graph, Sited value, int axis);

/// By whole or half cells. Throws InputError for a half shift of a value at the centres.
Sited shift(Graph& graph, Sited value, int axis, double cells);

}  // namespace staggering
}  // namespace onepass::detail
