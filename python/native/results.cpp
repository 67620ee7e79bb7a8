#include "python/native/results.hpp"

#include <omp.h>

#include <algorithm>
#include <utility>

#include "reductions/base/tuning.hpp"

namespace onepass::detail::python {

namespace py = pybind11;

void Results::add_columns(py::dict& values, std::span<const Column> columns, const Layout& layout,
                          std::span<const double> row) {
  for (const Column& column : columns) {
    py::list shape;
    for (const std::string& name : column.dimensions)
      shape.append(std::ranges::find(layout.scales, name, &Scale::name)->values.size());
    values[py::str(column.name)] =
        convert(column.name, row.first(column.width), column.integer, shape);
    row = row.subspan(column.width);
  }
}

void Results::add_scales(py::dict& values, const Layout& layout) {
  for (const Scale& scale : layout.scales) {
    values[py::str(scale.name)] =
        convert(scale.name, scale.values, scale.integer, py::make_tuple(scale.values.size()));
  }
}

py::object Results::room_for(const std::string& name, std::size_t count) {
  const auto fresh = [&] { return py::module_::import("numpy").attr("empty")(count); };
  if (count < tuning::cells_worth_threads) return fresh();
  auto& [newer, older] = recent_[name];
  const auto is_free = [&](const py::object& array) {
    return array && array.ref_count() == 1 && py::len(array) == count;
  };
  if (is_free(newer)) return newer;
  if (!is_free(older)) older = fresh();
  std::swap(newer, older);
  return newer;
}

py::object Results::convert(const std::string& name, std::span<const double> numbers, bool integer,
                            const py::list& shape) {
  if (shape.empty() && integer) return py::int_(static_cast<std::int64_t>(numbers[0]));
  if (shape.empty()) return py::float_(numbers[0]);
  const py::object flat = room_for(name, numbers.size());
  auto* into = static_cast<double*>(py::buffer(flat).request(true).ptr);
  const auto count = std::ssize(numbers);
  const int threads = count < tuning::cells_worth_threads
                          ? 1
                          : std::min(omp_get_max_threads(), tuning::most_copying_threads);
#pragma omp parallel for num_threads(threads) if (threads > 1)
  for (int part = 0; part < threads; ++part) {
    const std::ptrdiff_t first = count * part / threads;
    std::copy(&numbers[first], numbers.data() + count * (part + 1) / threads, into + first);
  }
  const py::object shaped = flat.attr("reshape")(shape);
  return integer ? shaped.attr("astype")("int64") : shaped;
}

}  // namespace onepass::detail::python
