// Makes a service from the class Grid of python/onepass/_grid.py, whose attributes it reads by
// name.

#include <pybind11/stl.h>

#include <map>

#include "diagnostics/language/constants.hpp"
#include "python/native/handle.hpp"

namespace onepass::detail::python {
namespace {

using NamedTexts = std::map<std::string, std::string>;

template <class T>
T attribute(const py::object& keywords, const char* name) {
  return keywords.attr(name).cast<T>();
}

/// `key` is the keyword that holds the text, for messages.
double constant_value(const std::string& key, const std::string& text,
                      const NamedTexts& definitions) {
  Constants constants(std::nullopt);
  for (const auto& [name, value] : definitions) constants.define(name, value);
  if (const std::optional<double> value = constants.evaluate({text, key}, "")) return *value;
  throw InputError(key + ": '" + text + "' must be an expression of constants");
}

std::unique_ptr<Handle> make_handle(std::optional<int> comm, const py::object& keywords) {
  Grid grid{.cells = attribute<Index3>(keywords, "cells"),
            .order = attribute<int>(keywords, "order"),
            .partial = attribute<bool>(keywords, "partial"),
            .notation = {Notation::Language::python, attribute<std::string>(keywords, "axes")}};
  for (const auto& [name, corner] : {std::pair{"lower", &grid.lower}, {"upper", &grid.upper}}) {
    const auto bounds = attribute<std::array<std::optional<double>, 3>>(keywords, name);
    for (int axis = 0; axis < 3; ++axis) {
      if (const std::optional<double> bound = bounds[axis]) corner->set(axis, *bound);
    }
  }
  const Options options{static_cast<Backend>(attribute<int>(keywords, "backend")),
                        static_cast<Sums>(attribute<int>(keywords, "sums"))};
  return std::make_unique<Handle>(comm, grid, options);
}

void set_geometry(Handle& handle, const py::object& keywords) {
  Geometry geometry{
      .periodic = attribute<std::optional<std::array<bool, 3>>>(keywords, "periodic"),
      .coordinates = static_cast<Coordinates>(attribute<int>(keywords, "coordinates")),
      .volume = attribute<std::string>(keywords, "volume"),
      .refinement = attribute<std::vector<Index3>>(keywords, "refinement"),
      .make_ghosts = attribute<bool>(keywords, "make_ghosts"),
      .equal_finer_faces = attribute<bool>(keywords, "equal_finer_faces"),
      .assume_periodic = false,
      .mask = attribute<std::string>(keywords, "mask")};
  const auto constants = attribute<NamedTexts>(keywords, "constants");
  const auto read = [&](const char* key, int axis, Stretching& at, std::vector<double>& coarsest,
                        std::vector<std::vector<double>>& finer) {
    const py::object points = attribute<py::list>(keywords, key)[axis];
    if (py::isinstance<py::str>(points)) {
      const std::string origin = std::string(key) + "['" + "xyz"[axis] + "']";
      at = stretching({points.cast<std::string>(), origin}, {constants.begin(), constants.end()});
    } else if (!py::isinstance<py::list>(points)) {
      at = handle.stretching(points);
    } else if (py::len(points) > 0) {
      finer = points.cast<std::vector<std::vector<double>>>();
      coarsest = std::move(finer.front());
      finer.erase(finer.begin());
    }
  };
  for (int axis = 0; axis < 3; ++axis) {
    read("faces", axis, geometry.face_at[axis], geometry.faces[axis], geometry.finer_faces[axis]);
    read("centres", axis, geometry.centre_at[axis], geometry.centres[axis],
         geometry.finer_centres[axis]);
  }
  handle.run([&](Service& service) { service.set_geometry(geometry); });
}

}  // namespace

void add_grid(py::module_& module, py::class_<Handle>& handle) {
  module.def("constant_value", &constant_value);
  handle.def(py::init(&make_handle));
  handle.def("set_geometry", &set_geometry);
}

}  // namespace onepass::detail::python
