#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "reductions/mesh/mesh.hpp"

namespace onepass::detail::io {}

namespace onepass::solver {

namespace io = detail::io;
using detail::axis_names;

/// The library's mesh, with what the time stepper asks of it.
struct Mesh : detail::Mesh {
  explicit Mesh(const Grid& of = {}, Geometry with = {}) : detail::Mesh(of, std::move(with)) {}

  /// An axis of one cell has no walls, because nothing varies along it.
  [[nodiscard]] bool has_walls(int axis) const { return !periodic(axis) && grid.cells[axis] > 1; }
  /// Whether all cells along an axis share one central stencil. If not, the stepper uses its flux
  /// form. It does so wherever the input gives `faces` or `centres`, even equally spaced ones, so
  /// that round-off in those never chooses the scheme.
  [[nodiscard]] bool even(int axis) const {
    return grid.cells[axis] == 1 || (periodic(axis) && !lists_points(axis));
  }

  [[nodiscard]] double least_width(int axis) const;

  /// The lines that --check prints.
  [[nodiscard]] std::string describe() const;
};

}  // namespace onepass::solver
