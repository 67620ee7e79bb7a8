#pragma once
// The solver's finite differences. An even axis, meaning one that is uniform and periodic, has
// central differences of the grid's order. On an uneven axis, a cell exchanges fluxes with its two
// neighbours and divides them by its own width, which is conservative and of second order. No flux
// passes through a wall unless a model adds it.

#include <vector>

#include "solver/numerics/block.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

/// The weights of the central differences, divided by the spacing, for each axis and distance. They
/// are 0 along an axis that has one cell or is uneven.
struct Stencil {
  explicit Stencil(const Mesh& mesh);

  /// The largest eigenvalue of the first difference along an axis, and of the Laplacian, each
  /// divided by the Runge-Kutta scheme's stability limit. Multiplied by a velocity or a
  /// diffusivity, that is one over the longest stable step.
  [[nodiscard]] double advection_rate(int axis) const;
  [[nodiscard]] double diffusion_rate() const;

  int radius = 1;
  bool even = true;  ///< Whether every axis is even.
  double first[3][4] = {};
  double second[3][4] = {};
};

/// The same rates for an uneven axis. Divide `advection` by a cell's width, and `diffusion` by the
/// square of its width.
struct UnevenRates {
  UnevenRates(const Mesh& mesh, int axis);

  double advection;
  double diffusion = 0;
};

/// The rows of an axis's table. For each cell, they hold the weights of its two nearest neighbours
/// in the first and the second difference.
enum TableRow : int { first_ahead, first_behind, second_ahead, second_behind, table_rows };

/// The tables of x, y and z in turn, for a block with its halo. Empty if every axis is even.
std::vector<double> nearest_tables(const Mesh& mesh, const Block& block);

/// Pointers into those tables, for a kernel.
struct Tables {
  Tables(const double* tables, const Block& block);

  const double* start[3] = {};  ///< The first row's entry for the first owned cell.
  std::int64_t length[3] = {};  ///< The entries in a row.
};

}  // namespace onepass::solver
