#include "io/fields/datasets/dataset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "io/fields/datasets/opening.hpp"
#include "io/fields/datasets/times.hpp"
#include "onepass/error.hpp"

namespace onepass::detail::io {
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

Dataset::Dataset(const std::string& file, const std::string& path, const GridHints& hints) {
  const hdf5::Quiet quiet;
  data_ = open_whole_dataset(file, path);
  packing_ = Packing(data_);
  dimensions_ = describe_dimensions(data_);
  find_unlabelled_time(hints);
  axes_ = match_axes(dimensions_, hints.cells);
  for (int axis = 0; axis < 3; ++axis) {
    if (!has(axis)) continue;
    if (along(axis).points.empty() && !hints.bounded[axis]) find_unattached_coordinate(axis);
    make_rising(dimensions_[*axes_[axis]]);
  }
}

/// Takes an unlabelled first dimension for time, if the file has a list of that many times.
void Dataset::find_unlabelled_time(const GridHints& hints) {
  if (dimensions_.size() < 2 || std::ranges::count(dimensions_, time_axis, &Dimension::axis) > 0)
    return;
  Dimension& first = dimensions_[0];
  if (first.axis || !first.points.empty() || first.size == 1) return;
  const auto is_long = [](std::int64_t size) { return size > 1; };
  if (hints.cells && std::ranges::count_if(dimensions_, is_long, &Dimension::size) <=
                         std::ranges::count_if(*hints.cells, is_long)) {
    return;
  }
  if (find_time_variable(data_, first.size)) first.axis = time_axis;
}

/// Many programs write a dataset x beside their fields, and do not make it a dimension scale.
void Dataset::find_unattached_coordinate(int axis) {
  const std::string name(1, "xyz"[axis]);
  auto coordinate = find_dataset(data_, group_of(path_of(data_)) + name);
  if (!coordinate) coordinate = find_dataset(data_, "/" + name);
  if (!coordinate || hdf5::shape_of(*coordinate).size() != 1 || !is_coordinate(*coordinate)) return;
  Dimension& dimension = dimensions_[*axes_[axis]];
  // A dimension named xh, say, may be staggered, and then the dataset x is not its coordinate.
  if (dimension.axis && dimension.centring != Centring::named_centres) return;
  std::vector<double> values = read_coordinate(*coordinate);
  const std::int64_t more = std::ssize(values) - dimension.size;
  if (values.empty() || more == -1) return;  // The field lies on faces, and x on centres.
  if (more != 0 && more != 1) {
    refuse_shape(dimensions_, {},
                 fmt::format(", but the file's '{}' has {} entries; label the dimensions x, y and "
                             "z, or give grid.lower and grid.upper if that is no coordinate",
                             name, values.size()));
  }
  if (dimension.name.empty()) dimension.name = name;
  (more == 0 ? dimension.points : dimension.faces) = std::move(values);
}

const Dimension& Dataset::along(int axis) const {
  static const Dimension absent;
  return has(axis) ? dimensions_[*axes_[axis]] : absent;
}

void Dataset::check_sizes(const Index3& needed) const {
  if (sizes() != needed) refuse_shape(dimensions_, needed);
}

std::vector<double> Dataset::read(const Box& box, std::int64_t time,
                                  std::optional<double> fill) const {
  if (box.size() == 0) return {};
  const hdf5::Quiet quiet;
  hdf5::Shape first(dimensions_.size(), 0);
  hdf5::Shape count(dimensions_.size(), 1);
  if (has(time_axis)) first[*axes_[time_axis]] = time;
  // The box's first cell is at `start` among the values that are read.
  Index3 stride{};
  std::int64_t start = 0;
  std::int64_t size = 1;
  for (std::size_t i = dimensions_.size(); i-- > 0;) {
    const auto axis = std::ranges::find(axes_, i) - axes_.begin();
    if (axis >= time_axis) continue;
    const bool reversed = dimensions_[i].reversed;
    first[i] = reversed ? dimensions_[i].size - box.first[axis] - box.cells[axis] : box.first[axis];
    count[i] = box.cells[axis];
    stride[axis] = reversed ? -size : size;
    start += reversed ? (box.cells[axis] - 1) * size : 0;
    size *= box.cells[axis];
  }
  const std::vector<double> stored = read_stored(data_, first, count, size);

  std::vector<double> values;
  values.reserve(size);
  for (std::int64_t k = 0; k < box.cells[2]; ++k) {
    for (std::int64_t j = 0; j < box.cells[1]; ++j) {
      for (std::int64_t i = 0; i < box.cells[0]; ++i) {
        const double value = stored[start + i * stride[0] + j * stride[1] + k * stride[2]];
        const char* mark = packing_.missing_mark(value);
        if (mark != nullptr && !fill) {
          throw Error(fmt::format(
              "cell ({}, {}, {}) has no data: it holds {} ({}){}", box.first[0] + i,
              box.first[1] + j, box.first[2] + k, mark, value,
              expects_missing() ? "" : ", though the dataset has no attribute '_FillValue'"));
        }
        values.push_back(mark == nullptr ? packing_.unpack(value) : *fill);
      }
    }
  }
  return values;
}

}  // namespace onepass::detail::io
