#include "solver/field_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "io/hdf5/hdf5.hpp"
#include "onepass/error.hpp"

namespace onepass::solver {
namespace {

namespace hdf5 = detail::hdf5;

}  // namespace

std::vector<double> read_field(const std::string& file, const std::string& dataset,
                               const Grid& grid, const Box& box) {
  const hdf5::Quiet quiet;
  const hdf5::Handle opened = hdf5::open_file(file, H5F_ACC_RDONLY);
  const hid_t id = H5Dopen2(opened, dataset.c_str(), H5P_DEFAULT);
  if (id < 0) throw Error("it has no such dataset");
  const hdf5::Handle data(id);
  const H5T_class_t type = H5Tget_class(hdf5::Handle(H5Dget_type(data)));
  if (type != H5T_INTEGER && type != H5T_FLOAT) throw Error("the dataset does not hold numbers");
  const hdf5::Shape shape = hdf5::shape_of(data);
  const hdf5::Shape wanted(grid.cells.rbegin(), grid.cells.rend());
  if (shape != wanted) {
    throw Error(fmt::format("the dataset has shape [{}], and the grid needs [nz, ny, nx] = [{}]",
                            fmt::join(shape, ", "), fmt::join(wanted, ", ")));
  }
  std::vector<double> values(box.size());
  if (values.empty()) return values;
  hdf5::read(data, hdf5::Shape(box.first.rbegin(), box.first.rend()),
             hdf5::Shape(box.cells.rbegin(), box.cells.rend()), H5T_NATIVE_DOUBLE, values.data());
  return values;
}

std::int64_t cell_number(const Grid& grid, const Box& box, std::int64_t position) {
  const std::int64_t row = position / box.cells[0];
  return box.first[0] + position % box.cells[0] +
         grid.cells[0] * (box.first[1] + row % box.cells[1] +
                          grid.cells[1] * (box.first[2] + row / box.cells[1]));
}

std::uint64_t mix(std::uint64_t x) {
  x = (x ^ x >> 30U) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27U) * 0x94d049bb133111ebULL;
  return x ^ x >> 31U;
}

std::int64_t field_checksum(MPI_Comm comm, const Grid& grid, const Box& box,
                            std::span<const double> values) {
  std::uint64_t sum = 0;
  for (std::int64_t row = 0; row < std::ssize(values); row += box.cells[0]) {
    const std::uint64_t first = cell_number(grid, box, row);
    for (std::int64_t i = 0; i < box.cells[0]; ++i) {
      sum += mix(std::bit_cast<std::uint64_t>(values[row + i]) + mix(first + i + 1));
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, comm);
  return static_cast<std::int64_t>(sum);
}

std::optional<std::string> first_not_finite(MPI_Comm comm, const Grid& grid, const Box& box,
                                            std::span<const double> values) {
  constexpr std::int64_t none = std::numeric_limits<std::int64_t>::max();
  const auto found =
      std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
  std::int64_t cell = found == values.end() ? none : cell_number(grid, box, found - values.begin());
  MPI_Allreduce(MPI_IN_PLACE, &cell, 1, MPI_INT64_T, MPI_MIN, comm);
  if (cell == none) return std::nullopt;
  const std::int64_t row = cell / grid.cells[0];
  return fmt::format("({}, {}, {})", cell % grid.cells[0], row % grid.cells[1],
                     row / grid.cells[1]);
}

}  // namespace onepass::solver
