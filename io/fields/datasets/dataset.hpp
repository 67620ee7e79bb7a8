#pragma once

#include <mpi.h>

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/fields/datasets/dimensions.hpp"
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
/// xarray would, or throws an InputError that names it and its file. Only verify() is collective.
class Dataset {
 public:
  /// Finds the dataset as find_saved() does, and checks all that can be known without the grid and
  /// without reading the values.
  Dataset(std::string file, const std::string& name, const GridHints& hints,
          const std::string& iteration = "");

  /// The dimension along x, y, z or time_axis, with spatial coordinates in rising order. For an
  /// axis that the dataset lacks, this is an unnamed dimension of size 1.
  [[nodiscard]] const Dimension& along(int axis) const;
  [[nodiscard]] bool has(int axis) const { return axes_[axis].has_value(); }
  [[nodiscard]] Index3 sizes() const { return {along(0).size, along(1).size, along(2).size}; }
  [[nodiscard]] bool expects_missing() const { return packing_.expects_missing(); }
  [[nodiscard]] Times times() const;
  [[nodiscard]] hid_t id() const { return data_; }

  /// Adds the names of the dataset and the file to any Error of `work`.
  void guard(const std::function<void()>& work) const;
  /// Throws Error, for guard() to complete, unless the dataset has these sizes along x, y and z.
  void check_sizes(const Index3& needed) const;

  /// Reads a box at one of the dataset's times, with x fastest. Cells marked as missing get `fill`.
  /// Without a `fill`, such a cell is an error. Along an axis of one cell, the values are repeated.
  [[nodiscard]] std::vector<double> read(const Box& box, std::int64_t time = 0,
                                         std::optional<double> fill = {}) const;
  /// If the field is a checkpoint's, checks the values of all ranks against its checksum.
  void verify(MPI_Comm comm, const Box& box, const std::vector<double>& values) const;

 private:
  void find_unlabelled_time(const GridHints& hints);
  void match_axes(const std::optional<Index3>& cells);
  void find_unattached_coordinate(int axis);
  /// Throws Error, saying what shape the dataset has and, if it is known, what the grid needs.
  [[noreturn]] void refuse_shape(const std::optional<Index3>& needed,
                                 const std::string& more = "") const;

  std::string file_;
  std::string path_;
  hdf5::Handle data_;
  Packing packing_;
  std::optional<std::int64_t> checksum_;
  std::vector<Dimension> dimensions_;
  /// For each of x, y, z and time, the index of the dimension along it, if there is one.
  std::array<std::optional<std::size_t>, 4> axes_;
};

}  // namespace onepass::detail::io
