// The commands that print rows: csv and follow.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <span>
#include <thread>

#include "io/tool/commands.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::tool {
namespace {

using Entries = std::span<const double>;

/// Prints rows from `first` on, with `cells` writing each column after the step.
template <class Cells>
void print_rows(const SeriesReader& series, const std::vector<int>& columns, std::size_t first,
                int step_width, const Cells& cells) {
  const Column time = time_column();
  each_batch(
      series, columns, first,
      [&](const Rows& rows) {
        for (std::size_t row = 0; row < rows.steps.size(); ++row) {
          std::string line = fmt::format("{:>{}}", rows.steps[row], step_width) +
                             cells(time, Entries(&rows.times[row], 1));
          for (std::size_t i = 0; i < columns.size(); ++i) {
            const Column& column = series.layout().columns[columns[i]];
            line += cells(column, Entries(&rows.columns[i][row * column.width], column.width));
          }
          fmt::print("{}\n", line);
        }
      },
      true);
}

/// Takes a value of a Column or a Scale.
std::string csv_cell(double value, const auto& of) {
  return "," + (encoding_of(of.attributes) == Encoding::number
                    ? csv_number(value, of.integer)
                    : encoded_id(value, encoding_of(of.attributes)));
}

/// The CSV cell of each value of a scale.
Names coordinate_cells(const SeriesReader& series, const std::string& name, std::size_t length) {
  const std::vector<Scale>& scales = series.layout().scales;
  const auto scale = std::ranges::find(scales, name, &Scale::name);
  if (scale == scales.end() || scale->values.size() != length) {
    throw InputError("the file has no coordinates for " + quote(name));
  }
  Names cells;
  for (const double value : scale->values) cells.push_back(csv_cell(value, *scale));
  return cells;
}

/// No terminal is wide enough for a map, so its extremes stand for it.
bool is_abridged(const Column& column) {
  return column.dimensions.size() > std::max<std::size_t>(component_dimensions(column), 1);
}

std::string terminal_cells(const Column& column, Entries values) {
  std::string text;
  if (encoding_of(column.attributes) != Encoding::number) {
    for (const double id : values)
      text += fmt::format(" {:>15}", encoded_id(id, encoding_of(column.attributes)));
    return text;
  }
  std::array extremes{values[0], values[0]};
  for (const double value : values)
    extremes = {std::fmin(extremes[0], value), std::fmax(extremes[1], value)};
  for (const double value : is_abridged(column) ? extremes : values)
    text += column.integer ? fmt::format(" {:>15.0f}", value) : fmt::format(" {:>15.8g}", value);
  return text;
}

/// The time, and a heading for each value of these columns, such as "peak_index[2]".
Names headings(const SeriesReader& series, const std::vector<int>& columns, bool on_terminal) {
  Names all{"time"};
  for (const int i : columns) {
    const Column& column = series.layout().columns[i];
    const std::string name = heading(column.name);
    if (on_terminal && is_abridged(column)) {
      all.insert(all.end(), {"min(" + name + ")", "max(" + name + ")"});
      continue;
    }
    for (std::size_t at = 0; at < column.width; ++at)
      all.push_back(name + subscripts(series.shape(i), at));
  }
  return all;
}

}  // namespace

std::string csv_number(double value, bool integer) {
  // A spreadsheet would run "-inf" as a formula. This is a number, and parsers read it as -inf.
  if (std::isinf(value) && value < 0) return "-1e999";
  return integer ? fmt::format("{:.0f}", value) : fmt::format("{}", value);
}

std::string encoded_id(double value, Encoding encoding) {
  return encoding == Encoding::int64 ? fmt::to_string(std::bit_cast<std::int64_t>(value))
                                     : fmt::to_string(std::bit_cast<std::uint64_t>(value));
}

void csv(const std::string& file, const Names& names) {
  const SeriesReader series = open_series(file);
  const std::vector<int> columns = choose(series, names);
  fmt::print("step,{}\n", fmt::join(headings(series, columns, false), ","));
  print_rows(series, columns, 0, 1, [](const Column& column, Entries values) {
    std::string text;
    for (const double value : values) text += csv_cell(value, column);
    return text;
  });
}

void long_csv(const std::string& file, const Names& names) {
  if (names.empty()) throw InputError("--long needs the names of the diagnostics");
  const SeriesReader series = open_series(file);
  const std::vector<Column>& all = series.layout().columns;
  std::vector<int> columns;
  for (const std::string& name : names) columns.push_back(choose(series, {name}).front());
  const auto coordinates_of = [&](int column) {
    std::vector<Names> cells;
    for (const std::string& name : all[column].dimensions) {
      cells.push_back(coordinate_cells(series, name, series.shape(column)[cells.size()]));
    }
    return cells;
  };
  const Column& first = all[columns[0]];
  const std::vector<Names> coordinates = coordinates_of(columns[0]);
  const auto axes_of = [](const Column& column) {  // Drops the NAME of NAME_bin and NAME_k.
    Names dimensions = column.dimensions;
    for (std::string& name : dimensions) {
      if (name.starts_with(column.name + "_")) name.erase(0, column.name.size());
    }
    return dimensions;
  };
  std::string header = "step,time";
  for (const std::string& name : first.dimensions) header += "," + heading(name);
  for (const int i : columns) {
    if (axes_of(all[i]) != axes_of(first) || coordinates_of(i) != coordinates) {
      throw InputError(fmt::format("{} and {} have different coordinates, so --long takes only one",
                                   quote(first.name), quote(all[i].name)));
    }
    header += "," + heading(all[i].name);
  }
  fmt::print("{}\n", header);
  each_batch(
      series, columns, 0,
      [&](const Rows& rows) {
        for (std::size_t at = 0; at < rows.columns[0].size(); ++at) {
          std::string line;
          std::size_t row = at;
          for (std::size_t d = coordinates.size(); d-- > 0; row /= coordinates[d].size()) {
            line.insert(0, coordinates[d][row % coordinates[d].size()]);
          }
          for (std::size_t i = 0; i < columns.size(); ++i) {
            line += csv_cell(rows.columns[i][at], all[columns[i]]);
          }
          fmt::print("{}{}{}\n", rows.steps[row], csv_cell(rows.times[row], time_column()), line);
        }
      },
      true);
}

void follow(const std::string& file, const Names& names) {
  constexpr int width = 15;
  std::optional<std::int64_t> last_step;
  Names shown;
  // The file is opened anew each time, because a resumed run replaces it.
  for (bool running = true; running;) {
    running = Claim::is_taken(file);
    if (!running || std::filesystem::exists(file)) {
      const SeriesReader series = open_series(file);
      std::vector<int> columns = choose(series, names);
      if (names.empty()) {
        std::erase_if(columns, [&](int i) {
          const Column& column = series.layout().columns[i];
          return column.dimensions.size() > component_dimensions(column);
        });
      }
      const Names header = headings(series, columns, true);
      if (header != shown) fmt::print("{:>10} {:>{}}\n", "step", fmt::join(header, " "), width);
      shown = header;
      print_rows(series, columns, last_step ? series.rows_through(*last_step) : 0, 10,
                 terminal_cells);
      if (series.rows() > 0) last_step = series.read(series.rows() - 1, 1, {}).steps[0];
      if (std::fflush(stdout) != 0) throw_errno();
    }
    if (running) std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
}

}  // namespace onepass::detail::tool
