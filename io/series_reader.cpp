#include <fmt/core.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <array>
#include <limits>

#include "io/series_file.hpp"
#include "onepass/error.hpp"

namespace onepass::detail {
namespace {

using hdf5::Handle;

constexpr std::size_t batch_values = std::size_t{1} << 18U;

std::string scale_name(hid_t dataset, unsigned dimension) {
  std::array<char, 512> name{};
  const auto first = [](hid_t, unsigned, hid_t scale, void* out) -> herr_t {
    return H5DSget_scale_name(scale, static_cast<char*>(out), 511) < 0 ? -1 : 1;
  };
  H5DSiterate_scales(dataset, dimension, nullptr, first, name.data());
  return name.data();
}

}  // namespace

void Rows::clear() {
  steps.clear();
  times.clear();
  for (std::vector<double>& column : columns) column.clear();
}

double missing_value(const Column& column) {
  return column.integer ? -1 : std::numeric_limits<double>::quiet_NaN();
}

std::size_t rows_in_a_batch(const std::vector<Column>& columns) {
  std::size_t width = 2;
  for (const Column& column : columns) width += column.width;
  return std::max<std::size_t>(batch_values / width, 1);
}

SeriesReader::SeriesReader(const std::string& path) {
  const hdf5::Quiet quiet;
  file_ = hdf5::open_file(path, H5F_ACC_RDONLY | H5F_ACC_SWMR_READ);
  properties_ = hdf5::read_attributes(file_);
  const auto* version = std::get_if<std::int64_t>(&properties_["format_version"]);
  if (version == nullptr || H5Lexists(file_, "time", H5P_DEFAULT) <= 0) {
    throw Error("it is not a onepass series");
  }
  if (*version > series_format_version) {
    throw Error(fmt::format("it has format version {}, from a later release", *version));
  }
  // /time is written last, so whatever is opened after it has at least its rows.
  time_ = Handle(H5Dopen2(file_, "time", H5P_DEFAULT));
  const hdf5::Shape shape = hdf5::shape_of(time_);
  if (shape.size() != 1) throw Error("it is not a onepass series");
  rows_ = shape[0];
  step_ = Handle(H5Dopen2(file_, "step", H5P_DEFAULT));
  for (const std::string& name : hdf5::names_in(file_)) {
    if (name != "time" && name != "step") add_dataset(name);
  }
}

void SeriesReader::add_dataset(const std::string& name) {
  Handle dataset(H5Oopen(file_, name.c_str(), H5P_DEFAULT));
  const hdf5::Shape shape =
      H5Iget_type(dataset) == H5I_DATASET ? hdf5::shape_of(dataset) : hdf5::Shape{};
  if (shape.empty() || shape.size() > 2) {
    foreign_.push_back(name);
    return;
  }
  Attributes attributes;
  for (const auto& [key, value] : hdf5::read_attributes(dataset)) {
    if (const auto* text = std::get_if<std::string>(&value)) attributes[key] = *text;
  }
  const bool integer = H5Tget_class(Handle(H5Dget_type(dataset))) == H5T_INTEGER;
  const std::string along = scale_name(dataset, 0);
  if (along == "time" && shape[0] >= rows_) {
    const bool list = shape.size() == 2;
    layout_.columns.push_back({name, list ? scale_name(dataset, 1) : "", integer,
                               static_cast<std::size_t>(list ? shape[1] : 1), attributes});
    datasets_.push_back(std::move(dataset));
  } else if (shape.size() == 1 && along != "time" &&
             (!along.empty() || H5DSis_scale(dataset) > 0)) {
    std::vector<double> values(shape[0]);
    hdf5::read(dataset, {0}, shape, H5T_NATIVE_DOUBLE, values.data());
    layout_.scales.push_back({name, along, integer, std::move(values), attributes});
  } else {
    foreign_.push_back(name);
  }
}

int SeriesReader::find(const std::string& name) const {
  const auto found = std::ranges::find(layout_.columns, name, &Column::name);
  return found == layout_.columns.end() ? -1 : static_cast<int>(found - layout_.columns.begin());
}

std::size_t SeriesReader::rows_through(std::int64_t step) const {
  std::size_t low = 0;
  std::size_t high = rows_;
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    if (read(middle, 1, {}).steps[0] <= step) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Rows SeriesReader::read(std::size_t first, std::size_t count,
                        const std::vector<int>& columns) const {
  const hdf5::Quiet quiet;
  count = std::min(count, rows_ - std::min(first, rows_));
  Rows rows{std::vector<std::int64_t>(count), std::vector<double>(count),
            std::vector<std::vector<double>>(columns.size())};
  if (count == 0) return rows;
  hdf5::read(step_, {first}, {count}, H5T_NATIVE_INT64, rows.steps.data());
  hdf5::read(time_, {first}, {count}, H5T_NATIVE_DOUBLE, rows.times.data());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i] < 0) continue;
    const Column& column = layout_.columns[columns[i]];
    hdf5::Shape start{first, 0};
    hdf5::Shape shape{count, column.width};
    start.resize(column.dimension.empty() ? 1 : 2);
    shape.resize(start.size());
    rows.columns[i].resize(count * column.width);
    hdf5::read(datasets_[columns[i]], start, shape, H5T_NATIVE_DOUBLE, rows.columns[i].data());
  }
  return rows;
}

}  // namespace onepass::detail
