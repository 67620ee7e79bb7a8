#include "python/native/grid.hpp"

#include <pybind11/stl.h>

#include <map>

#include "diagnostics/language/constants.hpp"

namespace onepass::detail::python {
namespace {

using NamedTexts = std::map<std::string, std::string>;
/// A bound for each axis, or none for an angle that spans its range.
using Bounds = std::array<std::optional<double>, 3>;
/// The faces or the centres of an axis: a function of s or None, and a list for each level.
using Points = std::pair<py::object, std::vector<std::vector<double>>>;

/// An expression of s, which the library evaluates without calling Python.
struct ExpressionOfS {
  Stretching at;
};

double constant_value(const std::string& text, const NamedTexts& definitions) {
  Constants constants(std::nullopt);
  for (const auto& [name, value] : definitions) constants.define(name, value);
  if (const std::optional<double> value = constants.evaluate(text, "")) return *value;
  throw InputError("'" + text + "' must be an expression of constants");
}

Corner corner_of(const Bounds& bounds, Corner corner) {
  for (int axis = 0; axis < 3; ++axis) {
    if (bounds[axis]) corner.set(axis, *bounds[axis]);
  }
  return corner;
}

std::unique_ptr<Host> make_host(std::optional<int> comm, const Index3& cells, const Bounds& lower,
                                const Bounds& upper, int order, bool partial,
                                const std::string& axes, int backend, int sums) {
  Grid grid{.cells = cells, .order = order, .partial = partial};
  grid.lower = corner_of(lower, grid.lower);
  grid.upper = corner_of(upper, grid.upper);
  grid.notation = {Notation::Language::python, axes};
  return std::make_unique<Host>(comm, grid,
                                Options{static_cast<Backend>(backend), static_cast<Sums>(sums)});
}

void set_geometry(Host& host, const std::optional<std::array<bool, 3>>& periodic,
                  const std::array<Points, 3>& faces, const std::array<Points, 3>& centres,
                  bool equal_finer_faces, int coordinates, const std::string& volume,
                  const std::vector<Index3>& refinement, bool make_ghosts) {
  Geometry geometry{.periodic = periodic,
                    .coordinates = static_cast<Coordinates>(coordinates),
                    .volume = volume,
                    .refinement = refinement,
                    .make_ghosts = make_ghosts,
                    .equal_finer_faces = equal_finer_faces,
                    .assume_periodic = false};
  const auto take = [&](const Points& points, Stretching& at, std::vector<double>& coarsest,
                        std::vector<std::vector<double>>& finer) {
    const auto& [function, levels] = points;
    if (py::isinstance<ExpressionOfS>(function)) {
      at = function.cast<const ExpressionOfS&>().at;
    } else if (!function.is_none()) {
      at = host.stretching(function);
    } else if (!levels.empty()) {
      coarsest = levels.front();
      finer.assign(levels.begin() + 1, levels.end());
    }
  };
  for (int axis = 0; axis < 3; ++axis) {
    take(faces[axis], geometry.face_at[axis], geometry.faces[axis], geometry.finer_faces[axis]);
    take(centres[axis], geometry.centre_at[axis], geometry.centres[axis],
         geometry.finer_centres[axis]);
  }
  host.run([&](Service& service) { service.set_geometry(geometry); });
}

}  // namespace

void add_grid(py::module_& module, py::class_<Host>& host) {
  module.def("constant_value", &constant_value);
  py::class_<ExpressionOfS>(module, "ExpressionOfS")
      .def(py::init([](const std::string& text, const NamedTexts& constants) {
        return ExpressionOfS{stretching(text, {constants.begin(), constants.end()})};
      }))
      .def("__call__", [](const ExpressionOfS& self, double s) { return self.at(s); });
  host.def(py::init(&make_host));
  host.def("set_geometry", &set_geometry);
}

}  // namespace onepass::detail::python
