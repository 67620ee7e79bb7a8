#include <fcntl.h>

#include <algorithm>

#include "io/series/file.hpp"

namespace onepass::detail {
namespace {

/// More than a dataset's header takes, or its index for each chunk added.
constexpr std::uint64_t overhead_bytes = 4096;
constexpr std::uint64_t spare_bytes = 32768;
/// With thousands of datasets open, HDF5 flushes in quadratic time.
constexpr std::size_t most_kept_open = 64;
/// Bounds the memory of rows that wait for commit().
constexpr std::size_t most_uncommitted = std::size_t{1} << 20U;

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

/// Room for the rows that come while the disk syncs those before them.
std::size_t queue_bytes(const std::vector<Column>& columns) {
  constexpr std::size_t rows = 64;
  constexpr std::size_t mebibyte = std::size_t{1} << 20U;
  std::size_t bytes = 0;
  for (const Column& column : columns) bytes += rows * column.width * sizeof(double);
  return std::clamp(bytes, 4 * mebibyte, 128 * mebibyte);
}

std::uint64_t growth(const Column& column, std::size_t first, std::size_t count) {
  const std::size_t per_chunk = chunk_rows(column);
  const auto chunks = [&](std::size_t total) { return (total + per_chunk - 1) / per_chunk; };
  const std::size_t added = chunks(first + count) - chunks(first);
  return added * (per_chunk * column.width * sizeof(double) + overhead_bytes);
}

void extend(hid_t dataset, const hdf5::Shape& row, std::size_t first, std::size_t count, hid_t type,
            const void* values) {
  hdf5::check(H5Dset_extent(dataset, shape_for(row, first + count).data()));
  hdf5::write(dataset, corner_for(row, first), shape_for(row, count), type, values);
}

/// Opens the dataset only for this write.
void extend_once(hid_t file, const std::string& name, const auto&... rows) {
  hdf5::Handle dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
  extend(dataset, rows...);
  dataset.close();
}

}  // namespace

SeriesWriter::SeriesWriter(Claim& claim, const Layout& layout, const hdf5::Properties& properties)
    : columns_(layout.columns),
      shapes_(row_shapes(layout)),
      storage_(claim.start_draft(bytes_when_empty(layout, properties)), O_RDWR) {
  const hdf5::Quiet quiet;
  storage_.write_behind(queue_bytes(columns_));
  create_series(storage_, layout, properties);
  change([] {});
}

SeriesWriter::~SeriesWriter() {
  try {
    commit();
  } catch (const std::exception&) {
    storage_.abandon();
  }
}

template <class Work>
void SeriesWriter::change(const Work& work) {
  const hdf5::Quiet quiet;
  storage_.check_size();
  try {
    // A host may have closed HDF5, or every object that it found open, since the last call.
    if (!file_.is_open()) {
      kept_open_.clear();
      file_ = hdf5::open_file(storage_, H5F_ACC_RDWR | H5F_ACC_SWMR_WRITE);
    }
    work();
    hdf5::check(H5Fflush(file_, H5F_SCOPE_LOCAL));
  } catch (const std::exception&) {
    storage_.sync();  // If a write failed, this throws the real cause.
    storage_.abandon();
    throw;
  }
  storage_.check();
}

void SeriesWriter::extend_column(std::size_t column, std::size_t first, std::size_t count,
                                 const double* values) {
  const std::string& name = columns_[column].name;
  const hid_t type = memory_type(encoding_of(columns_[column].attributes));
  const auto kept = kept_open_.find(column);
  if (kept == kept_open_.end())
    return extend_once(file_, name, shapes_[column], first, count, type, values);
  hdf5::Handle& dataset = kept->second;
  if (!dataset.is_open()) dataset = hdf5::Handle(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
  extend(dataset, shapes_[column], first, count, type, values);
}

void SeriesWriter::write_ahead(std::size_t ahead, std::span<const double* const> values) {
  const std::size_t row = committed_ + times_.size() + ahead - 1;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] == nullptr) continue;
    bytes += growth(columns_[i], row, 1);
    if (kept_open_.size() < most_kept_open) kept_open_.try_emplace(i);
  }
  if (bytes > 0) storage_.reserve(bytes + spare_bytes);
  change([&] {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] != nullptr) extend_column(i, row, 1, values[i]);
    }
  });
}

void SeriesWriter::append(const Rows& rows) {
  const std::size_t count = rows.steps.size();
  if (count == 0) return;
  const std::size_t first = committed_ + times_.size();
  std::uint64_t bytes = growth(step_column(), first, count);
  for (std::size_t i = 0; i < columns_.size(); ++i)
    bytes += rows.columns[i].empty() ? 0 : growth(columns_[i], first, count);
  bytes += growth(time_column(), committed_, times_.size() + count);
  if (bytes > 0) storage_.reserve(bytes + spare_bytes);
  change([&] {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (!rows.columns[i].empty()) extend_column(i, first, count, rows.columns[i].data());
    }
    extend_once(file_, "step", hdf5::Shape{}, first, count, H5T_NATIVE_INT64, rows.steps.data());
  });
  times_.insert(times_.end(), rows.times.begin(), rows.times.end());
  if (times_.size() >= most_uncommitted) commit();
}

// HDF5 has no transactions. A row counts once /time is long enough to include it, so that length is
// written last, when all else is on disk.
void SeriesWriter::commit() {
  if (times_.empty()) return;
  change([&] {
    storage_.hold_headers();
    extend_once(file_, "time", hdf5::Shape{}, committed_, times_.size(), H5T_NATIVE_DOUBLE,
                times_.data());
  });
  storage_.release_headers();
  committed_ += times_.size();
  times_.clear();
}

void SeriesWriter::copy(const SeriesReader& from, std::size_t count,
                        const std::function<void(Rows&)>& complete) {
  std::vector<int> sources;
  sources.reserve(columns_.size());
  for (const Column& column : columns_) sources.push_back(from.find(column.name));
  const std::size_t batch = rows_in_a_batch(columns_);
  for (std::size_t first = 0; first < count; first += batch) {
    Rows rows = from.read(first, std::min(batch, count - first), sources, true);
    if (complete) complete(rows);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      rows.columns[i].resize(rows.steps.size() * columns_[i].width, columns_[i].missing_value());
    }
    append(rows);
  }
  commit();
}

void SeriesWriter::close() {
  const hdf5::Quiet quiet;
  commit();
  change([] {});
  kept_open_.clear();
  file_.close();
  storage_.finish();
}

}  // namespace onepass::detail
