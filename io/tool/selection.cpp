// Helpers that the commands share: opening a series, choosing columns and naming them.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "diagnostics/language/suggestion.hpp"
#include "io/series/time_bounds.hpp"
#include "io/tool/commands.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::tool {

SeriesReader open_series(const std::string& file, bool salvage) {
  try {
    return SeriesReader(file, salvage);
  } catch (const Error& error) {
    throw InputError(fmt::format("cannot read {}: {}", quote(file), error.what()));
  }
}

std::vector<int> choose(const SeriesReader& series, const Names& names) {
  const std::vector<Column>& columns = series.layout().columns;
  std::vector<int> chosen(names.empty() ? columns.size() : 0);
  std::iota(chosen.begin(), chosen.end(), 0);
  std::erase_if(chosen, [&](int i) { return is_time_bounds(columns[i]); });
  for (const std::string& name : names) {
    const int own = series.find(name);
    if (own < 0) {
      Names known;
      for (const Column& column : columns) known.push_back(column.name);
      throw InputError("the file has no diagnostic " + quote(name) + suggestion(name, known));
    }
    chosen.push_back(own);
    for (const char* suffix : {"_index", "_position", "_level", "_outside", "_id"}) {
      const int part = series.find(name + suffix);
      if (part >= 0 && std::ranges::find(names, name + suffix) == names.end() &&
          attribute(columns[part], "definition") == attribute(columns[own], "definition")) {
        chosen.push_back(part);
      }
    }
  }
  return chosen;
}

std::size_t batch_of(const SeriesReader& series, const std::vector<int>& columns) {
  std::vector<Column> read;
  for (const int i : columns) {
    if (i >= 0) read.push_back(series.layout().columns[i]);
  }
  return rows_in_a_batch(read);
}

// A foreign file may hold any name, and none may become a spreadsheet formula or a terminal escape.
std::string heading(std::string name) {
  std::ranges::replace_if(name, std::not_fn(continues_name), '_');
  return name;
}

std::size_t component_dimensions(const Column& column) {
  return std::ranges::count_if(column.dimensions, [](std::string_view name) {
    if (!name.empty() && is_digit(name.back())) name.remove_suffix(1);
    return name.ends_with("_component");
  });
}

std::string subscripts(const hdf5::Shape& shape, std::size_t entry) {
  std::string text;
  for (std::size_t i = shape.size(); i-- > 0; entry /= shape[i]) {
    text.insert(0, fmt::format("[{}]", entry % shape[i]));
  }
  return text;
}

}  // namespace onepass::detail::tool
