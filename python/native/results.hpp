#pragma once
// Turns a row's numbers into Python's numbers and NumPy's arrays.

#include <pybind11/pybind11.h>

#include <array>
#include <map>
#include <span>
#include <string>

#include "onepass/sink.hpp"

namespace onepass::detail::python {

/// The module does not use NumPy's C interface, so that one build serves every version of NumPy.
class Results {
 public:
  /// Adds a row's columns to `values`, with the names and shapes that they have in a series.
  void add_columns(pybind11::dict& values, std::span<const Column> columns, const Layout& layout,
                   std::span<const double> row);
  void add_scales(pybind11::dict& values, const Layout& layout);

 private:
  /// An array, or a plain number if the shape is empty.
  pybind11::object convert(const std::string& name, std::span<const double> numbers, bool integer,
                           const pybind11::list& shape);
  pybind11::object room_for(const std::string& name, std::size_t count);

  /// The memory of each large result's last two arrays. The system takes several times as long to
  /// supply fresh memory as to fill it, so that of an array which the user has dropped is used
  /// again.
  std::map<std::string, std::array<pybind11::object, 2>> recent_;
};

}  // namespace onepass::detail::python
