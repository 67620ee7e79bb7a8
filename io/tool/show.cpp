// The show command, which prints a line and a sparkline for each diagnostic.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "io/tool/commands.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::tool {
namespace {

constexpr std::size_t spark_width = 24;
constexpr double none = std::numeric_limits<double>::quiet_NaN();

/// The extremes of a sequence whose length is known, and its mean over each of a few stretches.
class Summary {
 public:
  /// The sequence has `length` groups of `group` values, and a stretch has only whole groups.
  Summary(std::size_t length, std::size_t group)
      : length_(length), group_(group), spark_(std::min(length, spark_width)) {}

  void add(double value) {
    if (seen_ == 0) first_ = value;
    last_ = value;
    least_ = std::fmin(least_, value);
    greatest_ = std::fmax(greatest_, value);
    auto& [mean, count] = spark_[seen_++ / group_ * spark_.size() / length_];
    if (!std::isfinite(value)) return;
    count += 1;
    mean += value / count - mean / count;
  }

  [[nodiscard]] std::string line(bool integer) const {
    std::string text;
    for (const double value : {first_, last_, least_, greatest_}) {
      // A larger id has been rounded, and must not look exact.
      const bool is_exact = integer && std::abs(value) < 0x1p53;
      text += is_exact ? fmt::format(" {:>14.0f}", value) : fmt::format(" {:>14.7g}", value);
    }
    double low = none;
    double high = none;
    for (const auto& [mean, count] : spark_) {
      if (count == 0) continue;
      low = std::fmin(low, mean / 2);
      high = std::fmax(high, mean / 2);
    }
    constexpr std::array bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    text += "  ";
    for (const auto& [mean, count] : spark_) {
      const double level = high > low ? (mean / 2 - low) / (high - low) : 0.4;
      text += count == 0 ? "·" : bars[std::lround(level * 7)];
    }
    return text;
  }

 private:
  std::size_t length_;
  std::size_t group_;
  std::size_t seen_ = 0;
  double first_ = none, last_ = none, least_ = none, greatest_ = none;
  std::vector<std::pair<double, double>> spark_;
};

bool is_secondary(const Column& column) {
  return std::ranges::any_of(column.dimensions, [](const std::string& name) {
    return name == "axis" || name == "outside";
  });
}

/// The dimension that a sparkline runs along: the first with several entries.
std::size_t spark_dimension(const hdf5::Shape& shape) {
  const auto found = std::ranges::find_if(shape, [](hsize_t length) { return length > 1; });
  return found == shape.end() ? 0 : found - shape.begin();
}

std::string about_last_row(const Column& column, const hdf5::Shape& shape) {
  const std::span dimensions(column.dimensions.data(), shape.size());
  if (shape.size() == 1) return fmt::format("(last row, along {})", dimensions[0]);
  return fmt::format("(last row, {} over {}; means along {})", fmt::join(shape, " x "),
                     fmt::join(dimensions, ", "), dimensions[spark_dimension(shape)]);
}

/// Prints a line for each component. One with several entries shows those of its last row.
void show_column(const SeriesReader& series, int number, const std::vector<double>& last_row,
                 std::size_t name_width) {
  const Column& column = series.layout().columns[number];
  const hdf5::Shape& all = series.shape(number);
  const auto indices = all.end() - static_cast<std::ptrdiff_t>(component_dimensions(column));
  const hdf5::Shape shape(all.begin(), indices);
  const std::size_t components = std::accumulate(indices, all.end(), hsize_t{1}, std::multiplies{});
  const std::size_t length = shape.empty() ? series.rows() : shape[spark_dimension(shape)];
  std::vector summaries(components,
                        Summary(length, shape.empty() ? 1 : column.width / components / length));
  const auto add = [&](const std::vector<double>& values) {
    for (std::size_t i = 0; i < values.size(); ++i) summaries[i % components].add(values[i]);
  };
  std::string notes = attribute(column, "units");
  if (shape.empty()) {
    each_batch(series, {number}, 0, [&](const Rows& rows) { add(rows.columns[0]); });
  } else {
    add(last_row);
    notes += (notes.empty() ? "" : " ") + about_last_row(column, shape);
  }
  for (std::size_t i = 0; i < components; ++i) {
    fmt::print("{:<{}}{}{}{}\n", printable(column.name) + subscripts({indices, all.end()}, i),
               name_width, summaries[i].line(column.integer), notes.empty() ? "" : " ",
               printable(notes));
  }
}

}  // namespace

void show(const std::string& file, const Names& names) {
  const SeriesReader series = open_series(file);
  const std::vector<Column>& all = series.layout().columns;
  std::vector<int> columns = choose(series, names);
  std::erase_if(columns, [&](int i) {
    return is_secondary(all[i]) && std::ranges::find(names, all[i].name) == names.end();
  });
  if (series.rows() == 0) {
    fmt::print("{}: no rows yet\n", printable(file));
    return;
  }
  const Rows first = series.read(0, 1, {});
  const Rows last = series.read(series.rows() - 1, 1, columns);
  fmt::print("{}: {} row{}, steps {} to {}, time {:g} to {:g}\n", printable(file), series.rows(),
             series.rows() == 1 ? "" : "s", first.steps[0], last.steps[0], first.times[0],
             last.times[0]);

  std::size_t width = 4;
  for (const int i : columns)
    width = std::max(width, all[i].name.size() + 3 * component_dimensions(all[i]));
  fmt::print("{:<{}} {:>14} {:>14} {:>14} {:>14}\n", "name", width, "first", "last", "least",
             "greatest");
  for (std::size_t at = 0; at < columns.size(); ++at)
    show_column(series, columns[at], last.columns[at], width);
}

}  // namespace onepass::detail::tool
