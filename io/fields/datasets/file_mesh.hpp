#pragma once
// Completes a host's mesh from what a file says, and checks that the two agree. Every function
// throws Error with the cause of a disagreement, and callers add the file's name.

#include "io/fields/datasets/file_grid.hpp"
#include "reductions/mesh/mesh.hpp"

namespace onepass::detail::io {

/// Copies the file's faces to an axis that has none, or only its bounds if the cells are equal.
/// Where the file has only centres, the faces lie midway between them.
void adopt_faces(const FileAxis& saved, int axis, Grid& grid, Geometry& geometry);
/// The file's centres along an axis. They are empty if the default, midway between faces, fits.
std::vector<double> centres_to_adopt(const FileAxis& saved, int axis, const Mesh& mesh);

/// Checks a file's coordinate system, periodicity, faces and centres.
void check_agreement(const Mesh& mesh, const FileGrid& saved);
/// Checks a dataset's shape and coordinates.
void check_agreement(const Mesh& mesh, const Dataset& dataset, const Placement& placement);

}  // namespace onepass::detail::io
