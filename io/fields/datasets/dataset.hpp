#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/fields/datasets/axes.hpp"
#include "io/fields/datasets/packing.hpp"
#include "io/hdf5/hdf5.hpp"
#include "onepass/grid.hpp"

namespace onepass::detail::io {

/// What the host already knows of the grid. It decides what a file leaves ambiguous.
struct GridHints {
  std::optional<Index3> cells = {};
  /// The axes whose extent the input gives. Along the others, a dataset that is merely named x, y
  /// or z serves as the coordinate.
  std::array<bool, 3> bounded = {};
};

/// A field in an HDF5 or netCDF-4 file that any program may have written. It gives the values that
/// xarray would, or throws Error with the cause; callers add the names. It makes no MPI call.
class Dataset {
 public:
  /// Checks all that can be known without the grid, and without reading the values.
  Dataset(const std::string& file, const std::string& path, const GridHints& hints);

  /// The dimension along x, y, z or time_axis, with spatial coordinates in rising order. For an
  /// axis that the dataset lacks, this is an unnamed dimension of size 1.
  [[nodiscard]] const Dimension& along(int axis) const;
  [[nodiscard]] bool has(int axis) const { return axes_[axis].has_value(); }
  [[nodiscard]] Index3 sizes() const { return {along(0).size, along(1).size, along(2).size}; }
  [[nodiscard]] bool expects_missing() const { return packing_.expects_missing(); }
  [[nodiscard]] hid_t id() const { return data_; }

  /// Throws Error unless the dataset has these sizes along x, y and z.
  void check_sizes(const Index3& needed) const;

  /// Reads a box at one of the dataset's times, with x fastest. Cells marked as missing get `fill`.
  /// Without a `fill`, such a cell is an error.
  [[nodiscard]] std::vector<double> read(const Box& box, std::int64_t time = 0,
                                         std::optional<double> fill = {}) const;

 private:
  void find_unlabelled_time(const GridHints& hints);
  void find_unattached_coordinate(int axis);

  hdf5::Handle data_;
  Packing packing_;
  std::vector<Dimension> dimensions_;
  AxisDimensions axes_;
};

}  // namespace onepass::detail::io
