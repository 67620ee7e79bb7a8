#pragma once
// What a file says of a dataset's dimensions: which axis each runs along, and where its entries
// lie.

#include <hdf5.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/fields/datasets/time_units.hpp"

namespace onepass::io {

/// Follows x, y and z, which are 0, 1 and 2.
inline constexpr int time_axis = 3;

/// Whether a dimension runs over the centres of cells or over their faces, as far as it tells. Of
/// two dimensions whose entries alternate, the one that is later in this list holds the centres.
enum class Centring { stated_faces, named_faces, unknown, named_centres, stated_centres };

struct Dimension {
  std::int64_t size = 1;
  std::string name = {};
  std::optional<int> axis = {};     ///< If its name or its attributes tell. It may be time_axis.
  std::vector<double> points = {};  ///< The coordinate of each entry. Empty if the file has none.
  std::vector<double> faces = {};   ///< The size + 1 bounds of the entries' cells, or empty.
  Centring centring = Centring::unknown;
  Units units = {};
  bool reversed = false;  ///< The file stores the entries in the opposite order to `points`.
};

/// In the order of the dataset's shape. The sources are HDF5's labels and dimension scales, which
/// are also netCDF's dimensions, with their CF attributes; and openPMD's attributes.
std::vector<Dimension> describe_dimensions(hid_t dataset);

/// Gives a dimension its name, and with that its axis and centring if the name tells them.
void name_dimension(Dimension& dimension, const std::string& name);

/// Whether a dataset could be a coordinate: a single number, or a list that does not itself run
/// along another coordinate.
bool is_coordinate(hid_t dataset);
/// The values of a coordinate variable. Empty if it has none, as a bare netCDF dimension has not.
std::vector<double> read_coordinate(hid_t coordinate);

/// Reverses a dimension whose coordinate falls. Throws Error if it neither rises nor falls.
void make_rising(Dimension& dimension);

}  // namespace onepass::io
