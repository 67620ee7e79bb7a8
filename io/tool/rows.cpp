// The commands that print rows: csv and follow.

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <thread>

#include "io/tool/commands.hpp"

namespace onepass::detail::tool {
namespace {

/// Prints rows from `first` on, with `cell` writing each value after the step.
template <class Cell>
void print_rows(const SeriesReader& series, const std::vector<int>& columns, std::size_t first,
                int step_width, const Cell& cell) {
  each_batch(series, columns, first, [&](const Rows& rows) {
    for (std::size_t row = 0; row < rows.steps.size(); ++row) {
      std::string line =
          fmt::format("{:>{}}", rows.steps[row], step_width) + cell(rows.times[row], false);
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const Column& column = series.layout().columns[columns[i]];
        for (std::size_t at = 0; at < column.width; ++at) {
          line += cell(rows.columns[i][row * column.width + at], column.integer);
        }
      }
      fmt::print("{}\n", line);
    }
  });
}

}  // namespace

int csv(const std::string& file, const Names& names) {
  const SeriesReader series = open_series(file);
  const std::vector<int> columns = choose(series, names);
  Names header = headings(series, columns);
  header.insert(header.begin(), {"step", "time"});
  fmt::print("{}\n", fmt::join(header, ","));
  print_rows(series, columns, 0, 1, [](double value, bool integer) -> std::string {
    // A spreadsheet would run "-inf" as a formula. This is a number, and parsers read it as -inf.
    if (std::isinf(value) && value < 0) return ",-1e999";
    return integer ? fmt::format(",{:.0f}", value) : fmt::format(",{}", value);
  });
  return 0;
}

int follow(const std::string& file, const Names& names) {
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
        std::erase_if(columns,
                      [&](int i) { return !series.layout().columns[i].dimension.empty(); });
      }
      Names header = headings(series, columns);
      header.insert(header.begin(), "time");
      if (header != shown) fmt::print("{:>10} {:>{}}\n", "step", fmt::join(header, " "), width);
      shown = header;
      print_rows(series, columns, last_step ? series.rows_through(*last_step) : 0, 10,
                 [](double value, bool integer) {
                   return integer ? fmt::format(" {:>15.0f}", value)
                                  : fmt::format(" {:>15.8g}", value);
                 });
      if (series.rows() > 0) last_step = series.read(series.rows() - 1, 1, {}).steps[0];
      if (std::fflush(stdout) != 0) throw_errno();
    }
    if (running) std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
  return 0;
}

}  // namespace onepass::detail::tool
