#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "diagnostics/suggestion.hpp"
#include "io/tool/commands.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::tool {

SeriesReader open_series(const std::string& file) {
  try {
    return SeriesReader(file);
  } catch (const Error& error) {
    throw InputError(fmt::format("cannot read {}: {}", quote(file), error.what()));
  }
}

std::string attribute(const Column& column, const std::string& name) {
  const auto found = column.attributes.find(name);
  return found == column.attributes.end() ? "" : found->second;
}

std::vector<int> choose(const SeriesReader& series, const Names& names) {
  const std::vector<Column>& columns = series.layout().columns;
  std::vector<int> chosen(names.empty() ? columns.size() : 0);
  std::iota(chosen.begin(), chosen.end(), 0);
  for (const std::string& name : names) {
    const int own = series.find(name);
    if (own < 0) {
      Names known;
      for (const Column& column : columns) known.push_back(column.name);
      throw InputError("the file has no diagnostic " + quote(name) + suggestion(name, known));
    }
    chosen.push_back(own);
    for (const char* suffix : {"_index", "_position", "_outside"}) {
      const int part = series.find(name + suffix);
      if (part >= 0 && std::ranges::find(names, name + suffix) == names.end() &&
          attribute(columns[part], "definition") == attribute(columns[own], "definition")) {
        chosen.push_back(part);
      }
    }
  }
  return chosen;
}

Names headings(const SeriesReader& series, const std::vector<int>& columns) {
  Names all;
  for (const int i : columns) {
    const Column& column = series.layout().columns[i];
    // A file from elsewhere may have any name in it; none may become a formula or an escape.
    std::string name = column.name;
    std::ranges::replace_if(
        name,
        [](char c) {
          return !is_name(std::string{'_', c});
        },
        '_');
    for (std::size_t at = 0; at < column.width; ++at) {
      all.push_back(column.dimension.empty() ? name : fmt::format("{}[{}]", name, at));
    }
  }
  return all;
}

}  // namespace onepass::detail::tool
