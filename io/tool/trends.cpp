// The command that prints a diagnostic's swings.

#include "onepass/trends.hpp"

#include <fmt/format.h>

#include <span>

#include "io/tool/commands.hpp"
#include "onepass/error.hpp"
#include "reductions/backends/interface/device.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::tool {
namespace {

int single_column(const SeriesReader& series, const std::string& name) {
  const int index = choose(series, {name}).front();
  const Column& column = series.layout().columns[index];
  if (!column.dimensions.empty()) {
    throw InputError(fmt::format("{} has {} values in each row, and trends need one", quote(name),
                                 fmt::join(series.shape(index), " x ")));
  }
  return index;
}

std::vector<Trend> on_gpu(std::span<const double> values, double threshold) {
  Device& gpu = gpu_device();
  const Allocation copy = gpu.allocate(values.size_bytes(), Memory::device, false);
  if (!values.empty()) gpu.copy(copy.get(), values.data(), values.size_bytes(), nullptr);
  values = {reinterpret_cast<const double*>(copy.get()), values.size()};
  return find_trends({.values = values, .memory = Memory::device}, threshold);
}

}  // namespace

void trends(const std::string& file, const std::string& name,
            const std::optional<std::string>& divisor, double threshold, bool gpu) {
  find_trends({}, threshold);  // A bad threshold is bad input, whatever else may fail.
  const SeriesReader series = open_series(file);
  Rows rows =
      series.read(0, series.rows(),
                  {single_column(series, name), divisor ? single_column(series, *divisor) : -1});
  std::vector<double>& x = rows.columns[0];
  for (std::size_t i = 0; divisor && i < x.size(); ++i) x[i] /= rows.columns[1][i];

  const std::vector<Trend> found = gpu ? on_gpu(x, threshold) : find_trends({x}, threshold);
  fmt::print("start_step,end_step,change,start_time,end_time,start_value,end_value\n");
  for (const auto& [start, end, change] : found) {
    fmt::print("{},{},{},{},{},{},{}\n", rows.steps[start], rows.steps[end], csv_number(change),
               rows.times[start], rows.times[end], x[start], x[end]);
  }
}

}  // namespace onepass::detail::tool
