#pragma once
// The commands of the onepass program. Each throws Error if it fails.

#include <optional>
#include <string>
#include <vector>

#include "io/series/file.hpp"

namespace onepass::detail::tool {

using Names = std::vector<std::string>;

void show(const std::string& file, const Names& names);
void csv(const std::string& file, const Names& names);
/// One line for each entry, with its coordinates.
void long_csv(const std::string& file, const Names& names);
void follow(const std::string& file, const Names& names);
/// Returns whether the two agree.
bool diff(const std::string& file_a, const std::string& file_b, std::optional<double> tolerance);
void trends(const std::string& file, const std::string& name,
            const std::optional<std::string>& divisor, double threshold, bool gpu);
void repair(const std::string& file);
/// Replaces this process with Python. `words` are files, then names. `options` are those of
/// plot.py.
[[noreturn]] void plot(const Names& words, Names options);

/// Throws InputError, naming the file, if it is no series.
SeriesReader open_series(const std::string& file, bool salvage = false);

/// The columns of these diagnostics, or all if none is named. Throws InputError for an unknown one.
std::vector<int> choose(const SeriesReader& series, const Names& names);

/// A name from a file, made safe for a terminal and a spreadsheet.
std::string heading(std::string name);

/// A number as a CSV cell holds it, at full precision.
std::string csv_number(double value, bool integer = false);
/// The digits of an id that was read as the bytes of a double.
std::string encoded_id(double value, Encoding encoding);

/// Where an entry is in a row of this shape, as in "[2][0]".
std::string subscripts(const hdf5::Shape& shape, std::size_t entry);
/// How many of a column's last dimensions are the indices of a vector or matrix.
std::size_t component_dimensions(const Column& column);

/// How many rows of these columns to read at once. A column of -1 is none.
std::size_t batch_of(const SeriesReader& series, const std::vector<int>& columns);

/// Calls `use` with each batch of rows from `first` on. `encoded` is as for SeriesReader::read().
template <class Use>
void each_batch(const SeriesReader& series, const std::vector<int>& columns, std::size_t first,
                const Use& use, bool encoded = false) {
  const std::size_t batch = batch_of(series, columns);
  for (; first < series.rows(); first += batch) use(series.read(first, batch, columns, encoded));
}

}  // namespace onepass::detail::tool
