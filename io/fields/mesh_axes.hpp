#pragma once
// The axes of a mesh as inputs and field files state them: their names, faces and widths.

#include <array>
#include <cstdint>

#include "reductions/mesh/mesh.hpp"

namespace onepass::detail::io {

inline constexpr std::array<const char*, 3> axis_names{"x", "y", "z"};
/// In the order of Coordinates.
inline constexpr std::array<const char*, 3> coordinate_names{"cartesian", "cylindrical",
                                                             "spherical"};

bool is_angle(Coordinates coordinates, int axis);
/// Whether the geometry lists the faces or the centres of an axis, even if they are equally spaced.
bool lists_points(const Geometry& geometry, int axis);
/// Whether the Grid alone describes the mesh: it is Cartesian and periodic, and lists no points.
bool is_plain(const Mesh& mesh);

/// The lower face of a cell. The last face is exactly the grid's `upper`, which Mesh::face() can
/// miss by round-off.
double face_position(const Mesh& mesh, int axis, std::int64_t index);
double cell_width(const Mesh& mesh, int axis, std::int64_t index);

}  // namespace onepass::detail::io
