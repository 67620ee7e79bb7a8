#include "python/native/results.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "python/native/gpu.hpp"
#include "reductions/base/parallel.hpp"

namespace onepass::detail::python {

namespace py = pybind11;

namespace {

double* start_of(const py::object& array) {
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_WRITABLE) != 0) throw py::error_already_set();
  auto* const start = static_cast<double*>(view.buf);
  PyBuffer_Release(&view);
  return start;
}

}  // namespace

bool Results::is_large(const Column& column) {
  return column.width >= tuning::entries_of_a_held_result;
}

Results::Room Results::room_for(std::span<const Column> columns, int device) {
  std::size_t count = 0;
  for (const Column& column : columns) count += column.width;
  // Memory is pinned in whole pages, so a room shares none.
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  auto& [newer, older] = recent_[columns[0].name];
  for (Kept* kept : {&newer, &older}) {
    const py::object& owner = kept->room.owner;
    const std::span<double> numbers = kept->room.numbers;
    if (!owner || owner.ref_count() > 1 || numbers.size() != count) continue;
    if (!kept->pinning && device >= 0)
      on_device(device, [&] { kept->pinning = pin(numbers.data(), numbers.size_bytes()); });
    return kept->room;
  }
  std::size_t bytes = count * sizeof(double) + 2 * page;
  const py::object owner = ndarray_(bytes / sizeof(double));
  void* start = start_of(owner);
  auto* const aligned = static_cast<double*>(std::align(page, 1, start, bytes));
  older.pinning = nullptr;
  older.room = {owner, {aligned, count}};
  std::swap(newer, older);
  return newer.room;
}

void Results::add_columns(py::dict& values, std::span<const Column> columns, const Layout& layout,
                          std::span<const double> row, py::object owner) {
  for (const Column& column : columns) {
    py::list shape;
    for (const std::string& name : column.dimensions)
      shape.append(std::ranges::find(layout.scales, name, &Scale::name)->values.size());
    std::span<const double> numbers = row.first(column.width);
    if (!owner && is_large(column)) {
      const Room room = room_for({&column, 1}, -1);
      copy_numbers(numbers, room.numbers);
      owner = room.owner;
      numbers = room.numbers;
    }
    values[py::str(column.name)] = convert(numbers, column.integer, encoding_of(column.attributes),
                                           shape, std::exchange(owner, {}));
    row = row.subspan(column.width);
  }
}

void Results::add_scales(py::dict& values, const Layout& layout) {
  for (const Scale& scale : layout.scales) {
    const py::str name(scale.name);
    if (!values.contains(name))
      values[name] = convert(scale.values, scale.integer, encoding_of(scale.attributes),
                             py::make_tuple(scale.values.size()));
  }
}

py::object Results::convert(std::span<const double> numbers, bool integer, Encoding encoding,
                            const py::list& shape, const py::object& owner) const {
  if (encoding != Encoding::number) {
    const py::object bits = convert(numbers, false, {}, py::make_tuple(numbers.size()), owner);
    const py::object ids = bits.attr("view")(encoding == Encoding::int64 ? "int64" : "uint64");
    return shape.empty() ? ids.attr("item")() : ids.attr("reshape")(shape);
  }
  if (shape.empty() && integer) return py::int_(static_cast<std::int64_t>(numbers[0]));
  if (shape.empty()) return py::float_(numbers[0]);
  const py::object array = owner ? ndarray_(shape, py::none(), owner,
                                            (numbers.data() - start_of(owner)) * sizeof(double))
                                 : ndarray_(shape);
  if (!owner) std::ranges::copy(numbers, start_of(array));
  return integer ? array.attr("astype")("int64") : array;
}

}  // namespace onepass::detail::python
