#include "solver/numerics/stencil.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace onepass::solver {
namespace {

/// Where the stability region of three-stage Runge-Kutta meets the imaginary and the real axis. The
/// region contains the triangle between these points, so advective and diffusive rates can be
/// added.
constexpr double imaginary_limit = std::numbers::sqrt3;
constexpr double real_limit = 2.5127;

/// The distance between the centres on the two sides of a face. At a wall, it is the distance from
/// the wall to the nearest centre.
double gap_at(const Mesh& mesh, int axis, std::int64_t face) {
  const std::int64_t cells = mesh.grid.cells[axis];
  if (face > 0 && face < cells) return mesh.centre(axis, face) - mesh.centre(axis, face - 1);
  const double lower = mesh.centre(axis, 0) - mesh.exact_face(axis, 0);
  const double upper = mesh.exact_face(axis, cells) - mesh.centre(axis, cells - 1);
  if (mesh.periodic(axis)) return lower + upper;
  return face == 0 ? lower : upper;
}

bool is_wall(const Mesh& mesh, int axis, std::int64_t face) {
  return !mesh.periodic(axis) && (face == 0 || face == mesh.grid.cells[axis]);
}

std::int64_t row_length(const Block& block, int axis) {
  return block.box.cells[axis] + 2 * block.ghosts[axis];
}

std::array<double, table_rows> nearest_weights(const Mesh& mesh, int axis, std::int64_t cell) {
  const double width = mesh.width(axis, cell);
  std::array<double, table_rows> weights{};
  if (!is_wall(mesh, axis, cell + 1)) {
    weights[first_ahead] = 0.5 / width;
    weights[second_ahead] = 1 / (width * gap_at(mesh, axis, cell + 1));
  }
  if (!is_wall(mesh, axis, cell)) {
    weights[first_behind] = 0.5 / width;
    weights[second_behind] = 1 / (width * gap_at(mesh, axis, cell));
  }
  return weights;
}

}  // namespace

Stencil::Stencil(const Mesh& mesh) : even(mesh.even(0) && mesh.even(1) && mesh.even(2)) {
  const Differences weights = central_differences(mesh.grid.order);
  if (even) radius = weights.radius;
  for (int axis = 0; axis < 3; ++axis) {
    if (mesh.grid.cells[axis] == 1 || !mesh.even(axis)) continue;
    radius = weights.radius;
    const double spacing = mesh.grid.spacing(axis);
    for (int m = 0; m < radius; ++m) {
      first[axis][m] = weights.first[m] / spacing;
      second[axis][m] = weights.second[m] / (spacing * spacing);
    }
  }
}

double Stencil::advection_rate(int axis) const {
  constexpr int samples = 1024;
  double largest = 0;
  for (int i = 0; i <= samples; ++i) {
    double wavenumber = 0;
    for (int m = 0; m < radius; ++m) {
      wavenumber += 2 * first[axis][m] * std::sin((m + 1) * std::numbers::pi * i / samples);
    }
    largest = std::max(largest, wavenumber);
  }
  // Rounded, so that the time step does not depend on the last bit of a library's sine.
  int exponent = 0;
  const double fraction = std::frexp(largest / imaginary_limit, &exponent);
  return std::ldexp(std::ceil(fraction * 0x1p16), exponent - 16);
}

double Stencil::diffusion_rate() const {
  double largest = 0;
  for (const auto& weights : second) largest += 4 * (weights[0] + weights[2]);
  return largest / real_limit;
}

UnevenRates::UnevenRates(const Mesh& mesh, int axis) : advection(1 / imaginary_limit) {
  const std::int64_t cells = mesh.grid.cells[axis];
  // A one-sided difference at a wall raises the eigenvalue by a factor of sqrt(4/3). Two walls that
  // are close together raise it by up to sqrt(2).
  if (mesh.has_walls(axis)) advection *= cells < 8 ? 1.5 : 1.2;
  // Gershgorin's bound, in which a neighbour counts twice and a wall once.
  for (std::int64_t cell = 0; cell < cells; ++cell) {
    double bound = 0;
    for (const std::int64_t face : {cell, cell + 1}) {
      const double gap = gap_at(mesh, axis, face);
      bound += (is_wall(mesh, axis, face) ? 1 : 2) * mesh.width(axis, cell) / gap;
    }
    diffusion = std::max(diffusion, bound / real_limit);
  }
}

std::vector<double> nearest_tables(const Mesh& mesh, const Block& block) {
  const Stencil stencil(mesh);
  std::vector<double> tables;
  for (int axis = 0; axis < 3 && !stencil.even; ++axis) {
    const std::int64_t cells = mesh.grid.cells[axis];
    const std::int64_t length = row_length(block, axis);
    const std::int64_t start = std::ssize(tables);
    tables.resize(start + table_rows * length);
    const double first = stencil.first[axis][0];
    const double second = stencil.second[axis][0];
    for (std::int64_t i = 0; i < length; ++i) {
      const std::int64_t cell = block.box.first[axis] - block.ghosts[axis] + i;
      const std::array<double, table_rows> weights =
          mesh.even(axis) ? std::array{first, first, second, second}
                          : nearest_weights(mesh, axis, (cell % cells + cells) % cells);
      for (int row = 0; row < table_rows; ++row) tables[start + row * length + i] = weights[row];
    }
  }
  return tables;
}

Tables::Tables(const double* tables, const Block& block) {
  for (int axis = 0; axis < 3 && tables != nullptr; ++axis) {
    length[axis] = row_length(block, axis);
    start[axis] = tables + block.ghosts[axis];
    tables += table_rows * length[axis];
  }
}

}  // namespace onepass::solver
