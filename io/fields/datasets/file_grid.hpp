#pragma once
// The grid that a file describes, and where each of its datasets lies on that grid.

#include <optional>
#include <string>
#include <vector>

#include "io/fields/datasets/dataset.hpp"
#include "onepass/geometry.hpp"

namespace onepass::io {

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

struct FileGrid {
  std::string file;
  std::string field = {};            ///< The path of the dataset whose grid this is.
  std::optional<Index3> cells = {};  ///< None if no dataset could tell.
  std::array<FileAxis, 3> axes = {};
  bool has_latitudes = false;  ///< The y axis is in degrees.

  // Only our own files record these.
  std::optional<std::array<bool, 3>> periodic = {};
  std::optional<Coordinates> coordinates = {};
  std::optional<int> order = {};
  std::string volume = {};
};

/// The grid of the largest of the datasets at the paths `wanted`, or of the file's largest if none
/// is wanted. The `others`, and the datasets beside it, tell whether it lies on centres or on
/// faces. A dataset that cannot be read is passed over here.
FileGrid describe_grid(const std::string& file, const std::vector<std::string>& wanted,
                       const std::vector<std::string>& others, const GridHints& hints);

/// Where a dataset's values lie in their cells.
struct Placement {
  Location location = {};
  Index3 extra = {};  ///< 1 along an axis on which it has the faces at both ends, and else 0.
};

/// Throws Error if the dataset is staggered or reversed in a way that the file does not spell out.
Placement place_on(const FileGrid& grid, const Dataset& dataset);

}  // namespace onepass::io
