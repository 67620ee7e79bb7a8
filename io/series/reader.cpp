#include <fcntl.h>
#include <fmt/core.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "io/series/file.hpp"
#include "onepass/error.hpp"
#include "reductions/base/notice.hpp"

namespace onepass::detail {
namespace {

using hdf5::Handle;

constexpr std::size_t batch_values = std::size_t{1} << 18U;
/// Each column costs calls to HDF5, so with thousands of them a batch needs about this many values
/// of each.
constexpr std::size_t batch_column_values = 128;

/// A dataset has time and up to four more dimensions.
constexpr std::size_t most_dimensions = 5;

constexpr const char* end_is_lost = "its end is lost; 'onepass repair' saves the whole rows";

std::string scale_name(hid_t dataset, unsigned dimension) {
  std::array<char, 512> name{};
  const auto first = [](hid_t, unsigned, hid_t scale, void* out) -> herr_t {
    return H5DSget_scale_name(scale, static_cast<char*>(out), 511) < 0 ? -1 : 1;
  };
  H5DSiterate_scales(dataset, dimension, nullptr, first, name.data());
  return name.data();
}

/// HDF5 marks a file that is being written in byte 11 of a version 3 superblock.
bool is_marked_open(Storage& storage) {
  std::array<char, 12> start{};
  storage.read(0, start);
  return start[8] == 3 && start[11] != 0;
}

/// Binary search for the first index below `end` at which a monotonic predicate holds.
template <class Holds>
std::size_t first_where(std::size_t end, const Holds& holds) {
  std::size_t low = 0;
  while (low < end) {
    const std::size_t middle = (low + end) / 2;
    if (holds(middle)) {
      end = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

}  // namespace

void Rows::clear() {
  steps.clear();
  times.clear();
  for (std::vector<double>& column : columns) column.clear();
}

std::size_t rows_in_a_batch(const std::vector<Column>& columns) {
  std::size_t width = 2;
  for (const Column& column : columns) width += column.width;
  return std::max<std::size_t>(std::max(batch_values, batch_column_values * columns.size()) / width,
                               1);
}

hdf5::Properties series_properties(const std::string& path) {
  const hdf5::Quiet quiet;
  Storage storage(path, O_RDONLY | O_NONBLOCK);
  storage.may_be_short = true;
  return hdf5::read_attributes(hdf5::open_file(storage, H5F_ACC_RDONLY | H5F_ACC_SWMR_READ));
}

SeriesReader::SeriesReader(const std::string& path, bool salvage)
    : storage_(std::make_unique<Storage>(path, O_RDONLY | O_NONBLOCK)) {
  const hdf5::Quiet quiet;
  storage_->may_be_short = salvage;
  closed_ = !is_marked_open(*storage_);
  try {
    file_ = hdf5::open_file(*storage_, H5F_ACC_RDONLY | H5F_ACC_SWMR_READ,
                            !salvage && Claim::is_taken(path));
  } catch (const Error& error) {
    if (!std::string_view(error.what()).starts_with("truncated file")) throw;
    throw Error(end_is_lost);
  }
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
  hdf5::Properties of_time = hdf5::read_attributes(time_);
  if (const auto* name = std::get_if<std::string>(&of_time["bounds"])) layout_.time_bounds = *name;
  step_ = Handle(H5Dopen2(file_, "step", H5P_DEFAULT));
  for (const std::string& name : hdf5::names_in(file_)) {
    if (name != "time" && name != "step") add_dataset(name);
  }
  ragged_ |= hdf5::shape_of(step_) != shape;
  if (rows_ == 0 || !is_lost(rows_ - 1)) return;
  if (closed_ && !salvage) throw Error(end_is_lost);
  lost_rows_ = rows_ - first_where(rows_ - 1, [&](std::size_t row) { return is_lost(row); });
  rows_ -= lost_rows_;
  notice(fmt::format("the last {} rows of {} are not whole on the disk, and are left out",
                     lost_rows_, quote(path)));
}

bool SeriesReader::is_lost(std::size_t row) const {
  std::vector<int> all(layout_.columns.size());
  std::iota(all.begin(), all.end(), 0);
  try {
    const Rows found = read(row, 1, all);
    if (row == 0 || (closed_ && properties_.contains("run_id"))) return false;
    // Release 0.1 could lose rows that then read as zeros, although steps and times always rise.
    const Rows start = read(0, 2, {});
    return (found.steps[0] == 0 && start.steps[0] >= 0) ||
           (found.times[0] == 0 && start.times[1] > 0);
  } catch (const Error&) {
    return true;
  }
}

void SeriesReader::add_dataset(const std::string& name) {
  H5L_info_t link{};
  hdf5::check(H5Lget_info(file_, name.c_str(), &link, H5P_DEFAULT));
  const Handle dataset =
      link.type == H5L_TYPE_HARD ? Handle(H5Oopen(file_, name.c_str(), H5P_DEFAULT)) : Handle();
  const hdf5::Shape shape =
      H5Iget_type(dataset) == H5I_DATASET ? hdf5::shape_of(dataset) : hdf5::Shape{};
  if (shape.empty() || shape.size() > most_dimensions) return foreign_.push_back(name);
  Attributes attributes;
  for (const auto& [key, value] : hdf5::read_attributes(dataset)) {
    if (const auto* text = std::get_if<std::string>(&value)) attributes[key] = *text;
  }
  attributes.erase("CLASS");  // These two make it a dimension scale.
  attributes.erase("NAME");
  const bool integer = H5Tget_class(Handle(H5Dget_type(dataset))) == H5T_INTEGER;
  const std::string along = scale_name(dataset, 0);
  Column column{name, {}, integer, 1, attributes};
  bool labelled = true;
  for (unsigned i = 1; i < shape.size(); ++i) {
    const std::string& scale = column.dimensions.emplace_back(scale_name(dataset, i));
    labelled &= !scale.empty() && shape[i] > 0;
    column.width *= shape[i];
  }
  if (along == "time" && labelled && (shape[0] >= rows_ || attributes.contains("definition"))) {
    ragged_ |= shape[0] != rows_;
    positions_[name] = static_cast<int>(layout_.columns.size());
    layout_.columns.push_back(std::move(column));
    shapes_.emplace_back(shape.begin() + 1, shape.end());
  } else if (shape.size() == 1 && along != "time" &&
             (!along.empty() || H5DSis_scale(dataset) > 0)) {
    std::vector<double> values(shape[0]);
    hdf5::read(dataset, {0}, shape, memory_type(encoding_of(column.attributes)), values.data());
    layout_.scales.push_back({name, along, integer, std::move(values), attributes});
  } else {
    foreign_.push_back(name);
  }
}

int SeriesReader::find(const std::string& name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? -1 : found->second;
}

std::size_t SeriesReader::rows_through(std::int64_t step) const {
  return first_where(rows_, [&](std::size_t row) { return read(row, 1, {}).steps[0] > step; });
}

Rows SeriesReader::read(std::size_t first, std::size_t count, const std::vector<int>& columns,
                        bool encoded) const {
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
    const hdf5::Shape& row = shapes_[columns[i]];
    rows.columns[i].resize(count * column.width);
    const Handle dataset(H5Dopen2(file_, column.name.c_str(), H5P_DEFAULT));
    hdf5::read(dataset, corner_for(row, first), shape_for(row, count),
               memory_type(encoded ? encoding_of(column.attributes) : Encoding::number),
               rows.columns[i].data());
  }
  return rows;
}

}  // namespace onepass::detail
