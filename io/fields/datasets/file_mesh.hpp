#pragma once
// Completes an input's grid from what a file says, and checks that the two agree. Every function
// throws Error with the cause of a disagreement; callers add the names.

#include "io/fields/datasets/file_grid.hpp"
#include "reductions/mesh/mesh.hpp"

namespace onepass::io {

/// Gives an axis for which the input has no `faces` the file's, or its bounds if the cells are
/// equal. Where the file has only centres, the faces lie midway between them.
void adopt_faces(const FileAxis& saved, int axis, Grid& grid, Geometry& geometry);
/// Gives an axis for which the input has no `centres` the file's, unless they are midway.
std::vector<double> centres_to_adopt(const FileAxis& saved, int axis, const detail::Mesh& mesh);

void check_agreement(const detail::Mesh& mesh, const FileGrid& saved);
/// Checks a dataset's shape and coordinates.
void check_agreement(const detail::Mesh& mesh, const Dataset& dataset, const Placement& placement);

}  // namespace onepass::io
