#pragma once

#include <pybind11/pybind11.h>

#include "python/native/handle.hpp"

namespace onepass::detail::python {

/// Binds Handle's constructor and set_geometry, and the function constant_value.
void add_grid(py::module_& module, py::class_<Handle>& handle);

}  // namespace onepass::detail::python
