#pragma once

#include <pybind11/pybind11.h>

#include <optional>
#include <vector>

#include "onepass/column_view.hpp"

namespace onepass::detail::python {

namespace py = pybind11;

/// Where an array lies in the grid, and the order of its axes.
struct Placement {
  Index3 first;
  Index3 ghosts;
  Index3 dimensions;  ///< The array's dimension for each axis, or -1 if it has none.
};

/// Another library's array, borrowed for the life of this object. Both factories throw InputError
/// for an array that the service cannot read in place. A `column` of particles may have any
/// ColumnType and any alignment.
class Array {
 public:
  static constexpr int on_host = -1;

  /// Takes a NumPy array of float64, float32 or int32, in this machine's byte order.
  static Array of_buffer(const py::buffer& owner, bool column);
  /// Keeps the capsule alive. If `owner` is not None, it is kept instead, and its memory must not
  /// move.
  static Array of_dlpack(const py::capsule& capsule, const py::object& owner, bool column);

  [[nodiscard]] View view(const Placement& placement) const;
  /// It must have one dimension.
  [[nodiscard]] ColumnView column() const;
  /// The shape, the type's name, and the GPU's number or on_host.
  [[nodiscard]] py::tuple signature() const;
  [[nodiscard]] bool read_only() const { return buffer_ && buffer_->readonly; }

 private:
  Array() = default;
  /// `kind` is 'f', 'i', 'u' or anything else.
  void set_type(char kind, std::int64_t bytes, bool column);
  [[nodiscard]] Memory memory() const { return device_ == on_host ? Memory::host : Memory::device; }

  py::object owner_;
  std::optional<py::buffer_info> buffer_;
  const char* data_ = nullptr;
  ColumnType type_ = ColumnType::float64;
  int device_ = on_host;
  std::vector<std::int64_t> shape_;
  std::vector<std::int64_t> strides_;  ///< In bytes.
};

}  // namespace onepass::detail::python
