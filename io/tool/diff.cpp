// The diff command, which compares two series.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/series/time_bounds.hpp"
#include "io/tool/commands.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::tool {
namespace {

bool same(double a, double b, std::optional<double> tolerance) {
  if (std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b)) return true;
  return tolerance && std::isfinite(a) && std::isfinite(b) &&
         std::abs(a - b) <= *tolerance * std::max({1.0, std::abs(a), std::abs(b)});
}

/// The values of `step` or `time`, or else those of the one column that was read.
std::vector<double> values_of(const std::string& name, const Rows& rows) {
  if (name == "step") return {rows.steps.begin(), rows.steps.end()};
  return name == "time" ? rows.times : rows.columns[0];
}

/// Says where a dataset first differs in the rows that both series have. It is empty if none does.
std::string first_difference(const SeriesReader& a, const SeriesReader& b, const std::string& name,
                             std::optional<double> tolerance) {
  const std::size_t rows = std::min(a.rows(), b.rows());
  const std::size_t batch = batch_of(a, {a.find(name)});
  const Encoding encoding = a.find(name) < 0
                                ? Encoding::number
                                : encoding_of(a.layout().columns[a.find(name)].attributes);
  if (encoding != Encoding::number) tolerance.reset();
  const auto text = [&](double value) {
    return encoding == Encoding::number ? fmt::format("{}", value) : encoded_id(value, encoding);
  };
  for (std::size_t first = 0; first < rows; first += batch) {
    const std::size_t count = std::min(batch, rows - first);
    const Rows from_a = a.read(first, count, {a.find(name)}, true);
    const std::vector<double> x = values_of(name, from_a);
    const std::vector<double> y = values_of(name, b.read(first, count, {b.find(name)}, true));
    const std::size_t width = x.size() / count;
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (same(x[i], y[i], tolerance)) continue;
      return fmt::format("{}{}: first differs at step {}: {} against {}", name,
                         width == 1 ? "" : subscripts(a.shape(a.find(name)), i % width),
                         from_a.steps[i / width], text(x[i]), text(y[i]));
    }
  }
  return "";
}

}  // namespace

bool diff(const std::string& file_a, const std::string& file_b, std::optional<double> tolerance) {
  const SeriesReader a = open_series(file_a);
  const SeriesReader b = open_series(file_b);
  bool agree = true;
  const auto report = [&](const std::string& difference) {
    if (!difference.empty()) fmt::print("{}\n", printable(difference));
    agree &= difference.empty();
  };
  for (const Scale& scale : a.layout().scales) {
    const auto theirs = std::ranges::find(b.layout().scales, scale.name, &Scale::name);
    const bool are_ids = encoding_of(scale.attributes) != Encoding::number;
    const auto are_same = [&](double x, double y) {
      return same(x, y, are_ids ? std::nullopt : tolerance);
    };
    if (theirs != b.layout().scales.end() &&
        !std::ranges::equal(scale.values, theirs->values, are_same))
      report(scale.name + ": the values differ");
  }
  // Series of release 0.2 and earlier have no time bounds.
  for (const Column& column : a.layout().columns) {
    if (b.find(column.name) < 0 && !is_time_bounds(column))
      report(column.name + ": only in " + file_a);
  }
  for (const Column& column : b.layout().columns) {
    if (a.find(column.name) < 0 && !is_time_bounds(column))
      report(column.name + ": only in " + file_b);
  }
  if (a.rows() != b.rows()) report(fmt::format("rows: {} against {}", a.rows(), b.rows()));
  report(first_difference(a, b, "step", std::nullopt));
  report(first_difference(a, b, "time", tolerance));
  for (const Column& column : a.layout().columns) {
    const int other = b.find(column.name);
    if (other < 0) continue;
    const Column& theirs = b.layout().columns[other];
    if (b.shape(other) != a.shape(a.find(column.name)) || theirs.integer != column.integer) {
      report(column.name + ": the shapes or types differ");
    } else if (theirs.dimensions != column.dimensions) {
      report(fmt::format("{}: its dimensions are ({}) against ({})", column.name,
                         fmt::join(column.dimensions, ", "), fmt::join(theirs.dimensions, ", ")));
    } else {
      report(first_difference(a, b, column.name, tolerance));
    }
  }
  if (agree)
    fmt::print("the datasets {}\n",
               tolerance ? "agree within the tolerance" : "have the same bits");
  return agree;
}

}  // namespace onepass::detail::tool
