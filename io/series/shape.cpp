// The dimensions of a series' columns.

#include <fmt/format.h>

#include "io/series/file.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {

std::vector<hdf5::Shape> row_shapes(const Layout& layout) {
  std::map<std::string_view, std::size_t> lengths;
  for (const Scale& scale : layout.scales) lengths[scale.name] = scale.values.size();
  std::vector<hdf5::Shape> shapes;
  for (const Column& column : layout.columns) {
    hdf5::Shape& shape = shapes.emplace_back();
    if (column.dimensions.size() <= 1) {
      shape.assign(column.dimensions.size(), column.width);
      continue;
    }
    std::size_t entries = 1;
    for (const std::string& name : column.dimensions) {
      entries *= shape.emplace_back(lengths[name]);
    }
    if (entries != column.width) {
      throw Error(fmt::format("{} has {} values, but its scales have {}", quote(column.name),
                              column.width, fmt::join(shape, " x ")));
    }
  }
  return shapes;
}

hdf5::Shape shape_for(hdf5::Shape row, hsize_t rows) {
  row.insert(row.begin(), rows);
  return row;
}

hdf5::Shape corner_for(const hdf5::Shape& row, hsize_t first) {
  return shape_for(hdf5::Shape(row.size()), first);
}

}  // namespace onepass::detail
