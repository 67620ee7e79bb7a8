#pragma once

#include <string>
#include <vector>

#include "io/hdf5.hpp"
#include "onepass/grid.hpp"
#include "solver/datasets/axes.hpp"
#include "solver/datasets/packing.hpp"

namespace onepass::solver {

/// A field in an HDF5 or netCDF-4 file that any program may have written. It gives the values that
/// xarray would, or throws Error with the cause; callers add the names. It makes no MPI call.
class Dataset {
 public:
  /// Checks all that can be known without reading the values.
  Dataset(const std::string& file, const std::string& name, const Index3& cells);

  /// The values of a box of cells, x fastest. A cell that is marked as missing is an error.
  [[nodiscard]] std::vector<double> read(const Box& box) const;

 private:
  detail::hdf5::Handle data_;
  Packing packing_;
  DimensionAxes axes_;
};

}  // namespace onepass::solver
