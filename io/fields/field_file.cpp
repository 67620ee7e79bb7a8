#include "io/fields/field_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "onepass/error.hpp"

namespace onepass::detail::io {
namespace {

/// The number, ix + nx (iy + ny iz), of the cell at a position among a box's values.
std::int64_t cell_number(const Index3& cells, const Box& box, std::int64_t position) {
  const std::int64_t row = position / box.cells[0];
  return box.first[0] + position % box.cells[0] +
         cells[0] *
             (box.first[1] + row % box.cells[1] + cells[1] * (box.first[2] + row / box.cells[1]));
}

}  // namespace

std::vector<double> read_field(hid_t file, const std::string& dataset, const Index3& cells,
                               const Box& box) {
  const hdf5::Handle data(H5Dopen2(file, dataset.c_str(), H5P_DEFAULT));
  const hdf5::Shape shape = hdf5::shape_of(data);
  const hdf5::Shape wanted = in_file_order(cells);
  if (shape != wanted) {
    throw Error(fmt::format("the dataset has shape [{}], and the grid needs [nz, ny, nx] = [{}]",
                            fmt::join(shape, ", "), fmt::join(wanted, ", ")));
  }
  std::vector<double> values(box.size());
  if (values.empty()) return values;
  hdf5::read(data, in_file_order(box.first), in_file_order(box.cells), H5T_NATIVE_DOUBLE,
             values.data());
  return values;
}

std::uint64_t mix(std::uint64_t x) {
  x = (x ^ x >> 30U) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27U) * 0x94d049bb133111ebULL;
  return x ^ x >> 31U;
}

std::uint64_t checksum_of(const Index3& cells, const Box& box, std::span<const double> values) {
  std::uint64_t sum = 0;
  for (std::int64_t row = 0; row < std::ssize(values); row += box.cells[0]) {
    const std::uint64_t first = cell_number(cells, box, row);
    for (std::int64_t i = 0; i < box.cells[0]; ++i) {
      sum += mix(std::bit_cast<std::uint64_t>(values[row + i]) + mix(first + i + 1));
    }
  }
  return sum;
}

std::uint64_t checksum_from(std::int64_t first, std::span<const double> values) {
  // A cell counts by its number alone, so the dataset can be taken as one long row.
  const std::int64_t count = std::ssize(values);
  return checksum_of({first + count, 1, 1}, {{first, 0, 0}, {count, 1, 1}}, values);
}

std::int64_t field_checksum(MPI_Comm comm, const Index3& cells, const Box& box,
                            std::span<const double> values) {
  std::uint64_t sum = checksum_of(cells, box, values);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, comm);
  return static_cast<std::int64_t>(sum);
}

void write_checksum(hid_t dataset, std::uint64_t sum) {
  hdf5::write_attribute(dataset, "checksum", static_cast<std::int64_t>(sum));
}

void expect_checksum(hid_t dataset, std::uint64_t sum, const std::string& what) {
  if (hdf5::read_attributes(dataset)["checksum"] != hdf5::Value(static_cast<std::int64_t>(sum)))
    throw Error("it is damaged: " + what + " fails its checksum");
}

void write_text(hid_t parent, const std::string& name, const std::string& text) {
  const hdf5::Handle dataset = hdf5::create_dataset(parent, name, H5T_STD_U8LE, {text.size()});
  if (!text.empty()) hdf5::write(dataset, {0}, {text.size()}, H5T_NATIVE_UINT8, text.data());
  write_checksum(dataset, hash_of(text));
}

std::string read_text(hid_t parent, const std::string& name) {
  const hdf5::Handle dataset(H5Dopen2(parent, name.c_str(), H5P_DEFAULT));
  const hdf5::Shape shape = hdf5::shape_of(dataset);
  std::string text(shape.size() == 1 ? shape[0] : 0, ' ');
  if (!text.empty()) hdf5::read(dataset, {0}, shape, H5T_NATIVE_UINT8, text.data());
  expect_checksum(dataset, hash_of(text), "'" + name + "'");
  return text;
}

hdf5::Handle create_group(hid_t parent, const std::string& name) {
  return hdf5::Handle(H5Gcreate2(parent, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
}

std::optional<std::string> first_not_finite(MPI_Comm comm, const Grid& grid, const Box& box,
                                            std::span<const double> values) {
  constexpr std::int64_t none = std::numeric_limits<std::int64_t>::max();
  const auto found =
      std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
  std::int64_t cell =
      found == values.end() ? none : cell_number(grid.cells, box, found - values.begin());
  MPI_Allreduce(MPI_IN_PLACE, &cell, 1, MPI_INT64_T, MPI_MIN, comm);
  if (cell == none) return std::nullopt;
  const std::int64_t row = cell / grid.cells[0];
  return fmt::format("({}, {}, {})", cell % grid.cells[0], row % grid.cells[1],
                     row / grid.cells[1]);
}

}  // namespace onepass::detail::io
