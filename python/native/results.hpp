#pragma once
// Turns a row's numbers into Python's numbers and NumPy's arrays.

#include <pybind11/pybind11.h>

#include <array>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "onepass/sink.hpp"

namespace onepass::detail::python {

/// The module does not use NumPy's C interface, so that one build serves every version of NumPy.
class Results {
 public:
  /// Memory for some columns of a row, within a NumPy array.
  struct Room {
    pybind11::object owner;
    std::span<double> numbers;
  };

  static bool is_large(const Column& column);
  /// The system takes several times as long to supply fresh memory as to fill it. So the memory of
  /// a large result that the user has dropped is used again, and is then pinned for `device`.
  Room room_for(std::span<const Column> columns, int device);

  /// Adds a row's columns to `values`, with the names and shapes that they have in a series. If the
  /// row lies in a Room, give its `owner`, and the first column is not copied.
  void add_columns(pybind11::dict& values, std::span<const Column> columns, const Layout& layout,
                   std::span<const double> row, pybind11::object owner = {});
  void add_scales(pybind11::dict& values, const Layout& layout);

 private:
  struct Kept {
    Room room;
    std::shared_ptr<void> pinning;  ///< It must end before the room does.
  };

  /// An array, or a plain number if the shape is empty. It shares the memory of an `owner`.
  pybind11::object convert(std::span<const double> numbers, bool integer, Encoding encoding,
                           const pybind11::list& shape, const pybind11::object& owner = {}) const;

  pybind11::object ndarray_ = pybind11::module_::import("numpy").attr("ndarray");
  std::map<std::string, std::array<Kept, 2>> recent_;  ///< Each large result's last two rooms.
};

}  // namespace onepass::detail::python
