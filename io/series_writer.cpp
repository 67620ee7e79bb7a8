#include <fcntl.h>
#include <hdf5_hl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "io/series_file.hpp"

namespace onepass::detail {
namespace {

using hdf5::check;
using hdf5::Handle;

/// Values in a chunk, unless one row has more.
constexpr std::size_t chunk_values = 512;
/// More than a dataset's header takes, or its index for each chunk added.
constexpr std::uint64_t overhead_bytes = 4096;
constexpr std::uint64_t spare_bytes = 32768;

const Column time_column{"time", "", false, 1, {}};
const Column step_column{"step", "", true, 1, {}};

std::size_t chunk_rows(const Column& column) {
  return std::max<std::size_t>(chunk_values / column.width, 1);
}

hdf5::Shape shape_for(const Column& column, hsize_t rows) {
  return column.dimension.empty() ? hdf5::Shape{rows} : hdf5::Shape{rows, column.width};
}

hid_t file_type(bool integer) { return integer ? H5T_STD_I64LE : H5T_IEEE_F64LE; }

void write_attributes(hid_t object, const Attributes& attributes) {
  for (const auto& [name, value] : attributes) hdf5::write_attribute(object, name, value);
}

Handle create_column(hid_t file, const Column& column) {
  const hdf5::Shape empty = shape_for(column, 0);
  const auto rank = static_cast<int>(empty.size());
  const Handle space(H5Screate_simple(rank, empty.data(), shape_for(column, H5S_UNLIMITED).data()));
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_chunk(creation, rank, shape_for(column, chunk_rows(column)).data()));
  check(H5Pset_obj_track_times(creation, false));
  Handle dataset(H5Dcreate2(file, column.name.c_str(), file_type(column.integer), space,
                            H5P_DEFAULT, creation, H5P_DEFAULT));
  write_attributes(dataset, column.attributes);
  return dataset;
}

std::uint64_t bytes_when_empty(const Layout& layout, const hdf5::Properties& properties) {
  std::uint64_t bytes =
      spare_bytes + overhead_bytes * (layout.columns.size() + layout.scales.size());
  for (const Scale& scale : layout.scales) bytes += sizeof(double) * scale.values.size();
  for (const Column& column : layout.columns) {
    for (const auto& attribute : column.attributes) bytes += 2 * attribute.second.size();
  }
  for (const auto& property : properties) {
    const auto* text = std::get_if<std::string>(&property.second);
    bytes += 256 + (text == nullptr ? 0 : 2 * text->size());
  }
  return bytes;
}

/// Everything is made now, since nothing may be added to a file that has readers.
void create(const std::string& path, const Layout& layout, const hdf5::Properties& properties) {
  Handle file = hdf5::create_file(path);
  for (const auto& [name, value] : properties) hdf5::write_attribute(file, name, value);
  {
    std::map<std::string, Handle> scales;
    const Handle time = create_column(file, time_column);
    check(H5DSset_scale(time, "time"));
    check(H5DSattach_scale(create_column(file, step_column), time, 0));
    for (const Scale& scale : layout.scales) {
      const hdf5::Shape shape{scale.values.size()};
      const Handle& dataset = scales[scale.name] =
          hdf5::create_dataset(file, scale.name, file_type(scale.integer), shape);
      hdf5::write(dataset, {0}, shape, H5T_NATIVE_DOUBLE, scale.values.data());
      write_attributes(dataset, scale.attributes);
      check(scale.dimension.empty() ? H5DSset_scale(dataset, scale.name.c_str())
                                    : H5DSattach_scale(dataset, scales.at(scale.dimension), 0));
    }
    for (const Column& column : layout.columns) {
      const Handle dataset = create_column(file, column);
      check(H5DSattach_scale(dataset, time, 0));
      if (!column.dimension.empty())
        check(H5DSattach_scale(dataset, scales.at(column.dimension), 1));
    }
  }
  file.close();
}

}  // namespace

SeriesWriter::SeriesWriter(const Claim& claim, const Layout& layout,
                           const hdf5::Properties& properties)
    : columns_(layout.columns) {
  const hdf5::Quiet quiet;
  claim.start_draft(bytes_when_empty(layout, properties));
  create(claim.draft(), layout, properties);
  descriptor_ = Descriptor(claim.draft(), O_RDWR);
  if (descriptor_.get() < 0) throw_errno();
  file_ = hdf5::open_file(claim.draft(), H5F_ACC_RDWR | H5F_ACC_SWMR_WRITE);
  time_ = Handle(H5Dopen2(file_, "time", H5P_DEFAULT));
  step_ = Handle(H5Dopen2(file_, "step", H5P_DEFAULT));
  for (const Column& column : columns_) {
    datasets_.emplace_back(H5Dopen2(file_, column.name.c_str(), H5P_DEFAULT));
  }
}

void SeriesWriter::extend(hid_t dataset, const Column& column, std::size_t count, hid_t type,
                          const void* values) const {
  check(H5Dset_extent(dataset, shape_for(column, rows_ + count).data()));
  hdf5::Shape first{rows_, 0};
  first.resize(column.dimension.empty() ? 1 : 2);
  hdf5::write(dataset, first, shape_for(column, count), type, values);
}

void SeriesWriter::append(const Rows& rows) {
  const std::size_t count = rows.steps.size();
  if (count == 0) return;
  const hdf5::Quiet quiet;
  const auto growth = [&](const Column& column) {
    const std::size_t per_chunk = chunk_rows(column);
    const auto chunks = [&](std::size_t total) { return (total + per_chunk - 1) / per_chunk; };
    const std::size_t added = chunks(rows_ + count) - chunks(rows_);
    return added * (per_chunk * column.width * sizeof(double) + overhead_bytes);
  };
  std::uint64_t bytes = 2 * growth(time_column);
  for (const Column& column : columns_) bytes += growth(column);
  if (bytes > 0) reserve_space(descriptor_, bytes + spare_bytes);

  // HDF5 has no transactions. A row counts once /time has it, so all else is flushed first.
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    extend(datasets_[i], columns_[i], count, H5T_NATIVE_DOUBLE, rows.columns[i].data());
  }
  extend(step_, step_column, count, H5T_NATIVE_INT64, rows.steps.data());
  check(H5Fflush(file_, H5F_SCOPE_LOCAL));
  extend(time_, time_column, count, H5T_NATIVE_DOUBLE, rows.times.data());
  check(H5Fflush(file_, H5F_SCOPE_LOCAL));
  rows_ += count;
}

void SeriesWriter::copy(const SeriesReader& from, std::size_t count) {
  std::vector<int> sources;
  sources.reserve(columns_.size());
  for (const Column& column : columns_) sources.push_back(from.find(column.name));
  const std::size_t batch = rows_in_a_batch(columns_);
  for (std::size_t first = 0; first < count; first += batch) {
    Rows rows = from.read(first, std::min(batch, count - first), sources);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      rows.columns[i].resize(rows.steps.size() * columns_[i].width, missing_value(columns_[i]));
    }
    append(rows);
  }
}

void SeriesWriter::sync() const {
  if (fsync(descriptor_.get()) != 0 && errno != EINVAL) throw_errno();
}

void SeriesWriter::close() {
  const hdf5::Quiet quiet;
  datasets_.clear();
  time_.close();
  step_.close();
  file_.close();
  // Gives back the space that was reserved and not used.
  if (ftruncate(descriptor_.get(), lseek(descriptor_.get(), 0, SEEK_END)) != 0) throw_errno();
  sync();
}

}  // namespace onepass::detail
