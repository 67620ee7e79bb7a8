#include "io/fields/mesh_axes.hpp"

namespace onepass::detail::io {

bool is_angle(Coordinates coordinates, int axis) {
  return axis == 1 ? coordinates != Coordinates::cartesian
                   : axis == 2 && coordinates == Coordinates::spherical;
}

bool lists_points(const Geometry& geometry, int axis) {
  return !geometry.faces[axis].empty() || !geometry.centres[axis].empty();
}

bool is_plain(const Mesh& mesh) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!mesh.periodic(axis) || lists_points(mesh.geometry, axis)) return false;
  }
  return mesh.geometry.coordinates == Coordinates::cartesian && mesh.geometry.volume.empty();
}

double face_position(const Mesh& mesh, int axis, std::int64_t index) {
  return index == mesh.grid.cells[axis] ? mesh.grid.upper[axis] : mesh.face(axis, index);
}

double cell_width(const Mesh& mesh, int axis, std::int64_t index) {
  if (mesh.geometry.faces[axis].empty()) return mesh.grid.spacing(axis);
  return mesh.face(axis, index + 1) - mesh.face(axis, index);
}

}  // namespace onepass::detail::io
