#pragma once
// What a file says of a dataset's dimensions: which axis each runs along, and where its entries
// lie.

#include <hdf5.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/fields/datasets/time_units.hpp"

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
};

/// Describes a dataset's dimensions, in the order of its shape. It reads HDF5's labels and
/// dimension scales (which are also netCDF's dimensions), their CF attributes, and openPMD's
/// attributes.
std::vector<Dimension> describe_dimensions(hid_t dataset);

/// Gives a dimension its name, and with that its axis and centring if the name tells them.
void name_dimension(Dimension& dimension, const std::string& name);

/// Whether a dataset could be a coordinate: a single number, or a list that does not itself run
/// along another coordinate.
bool is_coordinate(hid_t dataset);
/// The values of a coordinate variable. They are empty for a netCDF dimension without coordinates.
std::vector<double> read_coordinate(hid_t coordinate);

/// Reverses a dimension whose coordinate falls. Throws Error if it neither rises nor falls.
void make_rising(Dimension& dimension);

}  // namespace onepass::detail::io
