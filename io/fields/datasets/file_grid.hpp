#pragma once
// The grid that a file describes, where each of its datasets lies on that grid, and how it
// completes a host's mesh.

#include <optional>
#include <string>
#include <vector>

#include "io/fields/datasets/dataset.hpp"
#include "reductions/mesh/mesh.hpp"

namespace onepass::detail::io {

/// What a file says of one axis. The lists rise, and either may be empty.
struct FileAxis {
  std::vector<double> faces = {};
  std::vector<double> centres = {};
  Centring centring = Centring::unknown;  ///< Of the dimension that runs over the centres.
  bool reversed = false;                  ///< The file stores the axis in falling order.
  /// Our own files record whether the run's input had `faces` and `centres` along the axis.
  std::optional<bool> had_faces = {};
  std::optional<bool> had_centres = {};
};

/// The grid of a file, as far as the file describes it.
struct FileGrid {
  std::string file;
  std::string iteration = {};        ///< The first of the file's iterations_of().
  std::string field = {};            ///< The path of the dataset that gave the grid.
  std::optional<Index3> cells = {};  ///< Empty if no dataset could be read.
  std::array<FileAxis, 3> axes = {};
  bool has_latitudes = false;  ///< The y axis is in degrees.

  // Only our own files record these.
  std::optional<std::array<bool, 3>> periodic = {};
  std::optional<Coordinates> coordinates = {};
  std::optional<int> order = {};
  std::string volume = {};
  std::string mask = {};
  bool is_old_snapshot = false;  ///< Release 0.2 wrote it, and recorded none of those.
};

/// Finds the grid of the largest `wanted` dataset, or of the file's largest if none is wanted.
/// Comparing it with the other datasets tells whether it lies on centres or on faces. Datasets that
/// cannot be read are skipped. Throws InputError if the file cannot be.
FileGrid saved_grid(const std::string& file, const std::vector<std::string>& wanted,
                    const GridHints& hints);

/// Where a dataset's values lie in their cells.
struct Placement {
  Location location = {};
  Index3 extra = {};  ///< 1 along an axis where it has n + 1 faces for n cells, and otherwise 0.
  std::array<bool, 3> repeated = {};  ///< Along an axis where it has one value for several cells.
};

/// Finds where a dataset lies on the grid. Throws Error if it is staggered or reversed in a way
/// that the file does not spell out.
Placement place_on(const FileGrid& grid, const Dataset& dataset);

// The functions below throw Error with the cause if the file and the host's mesh disagree, and
// callers add the file's name.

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
