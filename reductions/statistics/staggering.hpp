#pragma once
// Values on faces, rewritten to shifts. The node of such a value gives it on each cell's lower
// face.

#include <functional>
#include <span>
#include <vector>

#include "reductions/graph/graph.hpp"

namespace onepass::detail {

/// Where a value lies along one axis. Numbers and coordinates go along with what they meet.
enum class Site : std::uint8_t { any, centre, face };
using Sites = std::array<Site, 3>;
constexpr Sites at_centres{Site::centre, Site::centre, Site::centre};

struct Sited {
  NodeId node = no_node;
  Sites sites{};
};

namespace staggering {

/// Interpolated linearly.
Sited centre(Graph& graph, Sited value);
/// A function of a value, applied on each of a cell's faces and then interpolated. Whatever else
/// the function uses, such as the mean of the cell's plane, is the cell's own on all of them.
NodeId centre_of(Graph& graph, const Sited& value, const std::function<NodeId(NodeId)>& function);

/// A value on one of a cell's faces, edges or nodes.
struct Face {
  NodeId value;
  unsigned upper;  ///< A bit for each axis along which that is the upper one.
};
/// All on which a value lies, with x fastest. One at the centre has only that.
std::vector<Face> faces_of(Graph& graph, const Sited& value);

/// Operands at one place stay there, and others meet at the centres. Comparisons and logic always
/// do.
Sited operate(Graph& graph, Op op, std::array<Sited, 3> operands);
/// The least or greatest on all of a cell's faces, by Op::minimum or Op::maximum.
NodeId over_faces(Graph& graph, Op op, const Sited& value);
Sited derivative(Graph& graph, Sited value, int axis);

/// These throw InputError for a value that lies in the wrong place.
Sited laplacian(Graph& graph, const Sited& value);
/// By whole or half cells.
Sited shift(Graph& graph, Sited value, int axis, double cells);

}  // namespace staggering
}  // namespace onepass::detail
