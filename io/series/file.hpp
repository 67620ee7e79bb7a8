#pragma once
// The series format: reading it and writing it. Errors give the cause; callers add the file's name.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/hdf5/files.hpp"
#include "io/hdf5/hdf5.hpp"
#include "onepass/sink.hpp"

namespace onepass::detail {

constexpr std::int64_t series_format_version = 1;

/// Consecutive rows, held a column at a time.
struct Rows {
  std::vector<std::int64_t> steps;
  std::vector<double> times;
  std::vector<std::vector<double>> columns;

  void clear();
};

/// How many rows to hold in memory at once: about 2 MiB, or one row.
std::size_t rows_in_a_batch(const std::vector<Column>& columns);

/// A column's attribute, or an empty string if it has none of that name.
inline std::string attribute(const Column& column, const std::string& name) {
  const auto found = column.attributes.find(name);
  return found == column.attributes.end() ? "" : found->second;
}

/// The type that the bytes of a row's value have for HDF5.
inline hid_t memory_type(Encoding encoding) {
  if (encoding == Encoding::number) return H5T_NATIVE_DOUBLE;
  return encoding == Encoding::int64 ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64;
}

inline Column time_column() { return {"time", {}, false, 1, {}}; }
inline Column step_column() { return {"step", {}, true, 1, {}}; }
/// A chunk has whole rows, so writing one never touches a large row that is already on disk.
std::size_t chunk_rows(const Column& column);

/// The shape of one row of each column. Throws Error if an array's scales do not make its width.
std::vector<hdf5::Shape> row_shapes(const Layout& layout);
/// The shape of a dataset that has this many rows.
hdf5::Shape shape_for(hdf5::Shape row, hsize_t rows);
/// The index in a dataset at which a row begins.
hdf5::Shape corner_for(const hdf5::Shape& row, hsize_t first);

/// Makes a series with no rows.
void create_series(Storage& storage, const Layout& layout, const hdf5::Properties& properties);

/// Reads only the root's attributes.
hdf5::Properties series_properties(const std::string& path);

/// Reads finished, running and killed files alike. It sees the rows that were whole when it opened.
class SeriesReader {
 public:
  /// `salvage` is for repairing and resuming: it also opens a closed file that has lost its end.
  explicit SeriesReader(const std::string& path, bool salvage = false);
  SeriesReader(SeriesReader&&) = default;

  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// The shape of one row of a column.
  [[nodiscard]] const hdf5::Shape& shape(int column) const { return shapes_[column]; }
  [[nodiscard]] const hdf5::Properties& properties() const { return properties_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// Rows at the end that never reached the disk, as can happen in a series of release 0.1.
  [[nodiscard]] std::size_t lost_rows() const { return lost_rows_; }
  /// Whether it was closed, and every dataset has just its rows.
  [[nodiscard]] bool is_sound() const { return closed_ && !ragged_ && lost_rows_ == 0; }
  /// Objects that onepass did not write.
  [[nodiscard]] const std::vector<std::string>& foreign() const { return foreign_; }
  /// A column's position in the layout, or -1 if there is no such column.
  [[nodiscard]] int find(const std::string& name) const;
  /// How many rows have a step up to this one.
  [[nodiscard]] std::size_t rows_through(std::int64_t step) const;

  /// Reads at most `count` rows. A column whose position is -1 is left empty. Ids are
  /// rounded to doubles, unless they are to be `encoded` as their column says.
  [[nodiscard]] Rows read(std::size_t first, std::size_t count, const std::vector<int>& columns,
                          bool encoded = false) const;

 private:
  void add_dataset(const std::string& name);
  [[nodiscard]] bool is_lost(std::size_t row) const;

  std::unique_ptr<Storage> storage_;
  hdf5::Handle file_;
  hdf5::Handle time_;
  hdf5::Handle step_;
  Layout layout_;
  std::vector<hdf5::Shape> shapes_;
  hdf5::Properties properties_;
  std::vector<std::string> foreign_;
  std::map<std::string, int> positions_;
  std::size_t rows_ = 0;
  std::size_t lost_rows_ = 0;
  bool closed_ = true;
  bool ragged_ = false;
};

/// Makes a series as the claim's draft. Readers may open it from the start.
class SeriesWriter {
 public:
  SeriesWriter(Claim& claim, const Layout& layout, const hdf5::Properties& properties);
  ~SeriesWriter();

  /// Queues rows to be written. Readers do not see them until commit(). A column that is empty in
  /// `rows` must have had them from write_ahead().
  void append(const Rows& rows);
  /// Writes one row of some columns, from where it lies. It is the last of `ahead` rows that have
  /// yet to be appended. `values` is null for each of the other columns.
  void write_ahead(std::size_t ahead, std::span<const double* const> values);
  /// Shows the appended rows to readers as soon as they are on disk. It does not wait for that.
  void commit();
  [[nodiscard]] bool has_uncommitted() const { return !times_.empty(); }
  /// Whether the last commit is still under way.
  [[nodiscard]] bool busy() const { return storage_.busy(); }
  /// Afterwards readers see the committed rows, which survive the death of this process.
  void wait() {
    storage_.wait();
    check();
  }
  /// Throws if a write has failed. It does not wait.
  void check() const { storage_.check(); }
  /// Afterwards the committed rows also survive a loss of power.
  void sync() { storage_.sync(); }
  /// Copies the file to a new draft, and continues in the copy.
  void move_to_draft(Claim& claim) { storage_.move_to(claim.start_draft(storage_.size())); }
  /// Appends and commits another file's first rows, matching columns by name. `complete` may fill
  /// columns that the other file lacks, in each batch of rows.
  void copy(const SeriesReader& from, std::size_t count,
            const std::function<void(Rows&)>& complete = {});
  void close();

 private:
  /// Does work on the open file, and flushes it. After a failure nothing more is written.
  template <class Work>
  void change(const Work& work);
  void extend_column(std::size_t column, std::size_t first, std::size_t count,
                     const double* values);

  std::vector<Column> columns_;
  std::vector<hdf5::Shape> shapes_;
  Storage storage_;
  hdf5::Handle file_;
  /// The first few datasets that write_ahead() has used stay open.
  std::map<std::size_t, hdf5::Handle> kept_open_;
  std::size_t committed_ = 0;
  std::vector<double> times_;  ///< The times of the uncommitted rows.
};

}  // namespace onepass::detail
