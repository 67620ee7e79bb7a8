#include "solver/datasets/dataset.hpp"

#include <fmt/core.h>

#include <limits>

#include "onepass/error.hpp"
#include "solver/datasets/storage.hpp"

namespace onepass::solver {

namespace hdf5 = detail::hdf5;

namespace {

std::vector<double> read_stored(hid_t data, const hdf5::Shape& first, const hdf5::Shape& count,
                                std::size_t size) {
  if (H5Tget_class(hdf5::Handle(H5Dget_type(data))) == H5T_BITFIELD) {  // PyTables' booleans.
    std::vector<std::uint8_t> flags(size);
    hdf5::read(data, first, count, H5T_NATIVE_B8, flags.data());
    return {flags.begin(), flags.end()};
  }
  // If a dataset has no fill value, HDF5 skips the chunks that were never written.
  std::vector<double> values(size, std::numeric_limits<double>::quiet_NaN());
  hdf5::read(data, first, count, H5T_NATIVE_DOUBLE, values.data());
  return values;
}

}  // namespace

Dataset::Dataset(const std::string& file, const std::string& name, const Index3& cells) {
  const hdf5::Quiet quiet;
  data_ = open_whole_dataset(file, name);
  packing_ = Packing(data_);
  axes_ = match_axes(data_, cells);
}

std::vector<double> Dataset::read(const Box& box) const {
  if (box.size() == 0) return {};
  const hdf5::Quiet quiet;
  hdf5::Shape first(axes_.size(), 0);
  hdf5::Shape count(axes_.size(), 1);
  Index3 stride{};
  std::int64_t size = 1;
  for (std::size_t i = axes_.size(); i-- > 0;) {
    if (!axes_[i]) continue;
    const int axis = *axes_[i];
    first[i] = box.first[axis];
    count[i] = box.cells[axis];
    stride[axis] = size;
    size *= box.cells[axis];
  }
  const std::vector<double> stored = read_stored(data_, first, count, size);

  std::vector<double> values;
  values.reserve(size);
  for (std::int64_t k = 0; k < box.cells[2]; ++k) {
    for (std::int64_t j = 0; j < box.cells[1]; ++j) {
      for (std::int64_t i = 0; i < box.cells[0]; ++i) {
        const double value = stored[i * stride[0] + j * stride[1] + k * stride[2]];
        if (const char* mark = packing_.missing_mark(value)) {
          throw Error(fmt::format("cell ({}, {}, {}) has no data: it holds {} ({})",
                                  box.first[0] + i, box.first[1] + j, box.first[2] + k, mark,
                                  value));
        }
        values.push_back(packing_.unpack(value));
      }
    }
  }
  return values;
}

}  // namespace onepass::solver
