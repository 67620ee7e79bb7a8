#pragma once

#include <pybind11/pybind11.h>

#include "python/native/host.hpp"

namespace onepass::detail::python {

/// Adds what makes a host and gives it its geometry, and the expressions that those may hold.
void add_grid(py::module_& module, py::class_<Host>& host);

}  // namespace onepass::detail::python
