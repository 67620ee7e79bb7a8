#pragma once
// The series format: reading it and writing it. Errors give the cause; callers add the file's name.

#include <cstdint>
#include <string>
#include <vector>

#include "io/files.hpp"
#include "io/hdf5.hpp"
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

/// What a column holds in a row from a part of the run that did not record it.
double missing_value(const Column& column);

/// How many rows to hold in memory at once.
std::size_t rows_in_a_batch(const std::vector<Column>& columns);

/// Reads finished, running and killed files alike. It sees the rows that were whole when it opened.
class SeriesReader {
 public:
  explicit SeriesReader(const std::string& path);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const hdf5::Properties& properties() const { return properties_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// Objects that onepass did not write.
  [[nodiscard]] const std::vector<std::string>& foreign() const { return foreign_; }
  /// -1 if there is no such column.
  [[nodiscard]] int find(const std::string& name) const;
  /// How many rows have a step up to this one.
  [[nodiscard]] std::size_t rows_through(std::int64_t step) const;

  /// At most `count` rows. A column of -1 is left empty.
  [[nodiscard]] Rows read(std::size_t first, std::size_t count,
                          const std::vector<int>& columns) const;

 private:
  void add_dataset(const std::string& name);

  hdf5::Handle file_;
  hdf5::Handle time_;
  hdf5::Handle step_;
  std::vector<hdf5::Handle> datasets_;
  Layout layout_;
  hdf5::Properties properties_;
  std::vector<std::string> foreign_;
  std::size_t rows_ = 0;
};

/// Makes a series as the claim's draft. Readers may open it from the start.
class SeriesWriter {
 public:
  SeriesWriter(const Claim& claim, const Layout& layout, const hdf5::Properties& properties);

  /// When it returns, the rows survive the death of this process.
  void append(const Rows& rows);
  /// Appends another file's first rows, matching columns by name.
  void copy(const SeriesReader& from, std::size_t count);
  void sync() const;
  void close();

 private:
  void extend(hid_t dataset, const Column& column, std::size_t count, hid_t type,
              const void* values) const;

  std::vector<Column> columns_;
  Descriptor descriptor_;
  hdf5::Handle file_;
  hdf5::Handle time_;
  hdf5::Handle step_;
  std::vector<hdf5::Handle> datasets_;
  std::size_t rows_ = 0;
};

}  // namespace onepass::detail
