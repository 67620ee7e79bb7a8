#pragma once
// What a file says of a dataset's dimensions: which axis each runs along, and where its entries
// lie.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/fields/datasets/times.hpp"
#include "io/hdf5/hdf5.hpp"

namespace onepass::detail::io {

/// The number of the time axis. Those of x, y and z are 0, 1 and 2.
inline constexpr int time_axis = 3;

/// The evidence that a dimension runs over cell faces or cell centres: `stated` by an attribute, or
/// only `named` so. Of two interleaved dimensions, the one later in this list holds the centres.
enum class Centring { stated_faces, named_faces, unknown, named_centres, stated_centres };

struct Dimension {
  std::int64_t size = 1;
  std::string name = {};
  std::optional<int> axis = {};     ///< If its name or attributes say. It may be time_axis.
  std::vector<double> points = {};  ///< The coordinate of each entry. Empty if the file has none.
  std::vector<double> faces = {};   ///< The size + 1 bounds of the entries' cells, or empty.
  Centring centring = Centring::unknown;
  Units units = {};
  bool reversed = false;  ///< The file stores the entries in the opposite order to `points`.
  /// The name of an auxiliary coordinate that varies along it, but cannot give its points.
  std::string unused_coordinate = {};
};

/// Describes a dataset's dimensions, in the order of its shape. It reads HDF5's labels and
/// dimension scales (which are also netCDF's dimensions), CF's attributes and auxiliary
/// coordinates, and openPMD's attributes.
std::vector<Dimension> describe_dimensions(hid_t dataset);

/// Whether a name is a usual one for depth or height.
bool is_vertical(const std::string& name);

/// The auxiliary coordinates that a field lists in CF's attribute `coordinates`, with their names.
std::vector<std::pair<std::string, hdf5::Handle>> listed_coordinates(hid_t field);

/// Whether a dataset could be a coordinate: a single number, or a list that does not itself run
/// along another coordinate.
bool is_coordinate(hid_t dataset);
/// The values of a coordinate variable. They are empty for a netCDF dimension without coordinates.
std::vector<double> read_coordinate(hid_t coordinate);

}  // namespace onepass::detail::io
