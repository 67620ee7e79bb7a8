// The command that prints a diagnostic's swings.

#include "onepass/trends.hpp"

#include <fmt/format.h>

#include <cmath>

#include "io/tool/commands.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"
#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/cuda.hpp"
#endif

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

std::vector<Trend> on_gpu([[maybe_unused]] const std::vector<double>& values,
                          [[maybe_unused]] double threshold) {
#ifdef ONEPASS_HAS_CUDA
  require_gpu("the cuda back end");
  const DeviceArray<double> copy = device_array<double>(values.size());
  check_cuda(cudaMemcpyAsync(copy.get(), values.data(), values.size() * sizeof(double),
                             cudaMemcpyHostToDevice));
  return find_trends({.values = {copy.get(), values.size()}, .memory = Memory::device}, threshold);
#else
  throw Error("the cuda back end needs a GPU, and this build of onepass has no CUDA support");
#endif
}

}  // namespace

int trends(const std::string& file, const Names& names, double threshold, bool gpu) {
  find_trends({}, threshold);  // A bad threshold is bad input, whatever else may fail.
  const SeriesReader series = open_series(file);
  std::vector<int> columns;
  for (const std::string& name : names) columns.push_back(single_column(series, name));
  Rows rows = series.read(0, series.rows(), columns);
  std::vector<double>& x = rows.columns[0];
  for (std::size_t i = 0; names.size() > 1 && i < x.size(); ++i) x[i] /= rows.columns[1][i];

  const std::vector<Trend> found = gpu ? on_gpu(x, threshold) : find_trends({x}, threshold);
  fmt::print("start_step,end_step,change,start_time,end_time,start_value,end_value\n");
  for (const auto& [start, end, change] : found) {
    fmt::print("{},{},{},{},{},{},{}\n", rows.steps[start], rows.steps[end],
               // As in csv: a spreadsheet would run "-inf" as a formula.
               std::isinf(change) && change < 0 ? "-1e999" : fmt::format("{}", change),
               rows.times[start], rows.times[end], x[start], x[end]);
  }
  return 0;
}

}  // namespace onepass::detail::tool
