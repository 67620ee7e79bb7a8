#pragma once
// The solver's differences. An even axis has central ones of the grid's order. On any other, a cell
// trades fluxes with its two neighbours and divides them by its own width, which conserves and is
// of second order. No flux passes a wall, until a model adds it.

#include <vector>

#include "solver/numerics/block.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

/// Central differences with the spacing in their weights, which are 0 on an unused or uneven axis.
struct Stencil {
  explicit Stencil(const Mesh& mesh);

  /// The largest eigenvalues of the first and second differences along an axis, each as a share of
  /// what a Runge-Kutta step of unit length can bear.
  [[nodiscard]] double advection_rate(int axis) const;
  [[nodiscard]] double diffusion_rate() const;

  int radius = 1;
  bool even = true;  ///< Along every axis.
  double first[3][4] = {};
  double second[3][4] = {};
};

/// The same shares along an uneven axis: these over a cell's width, and over its square.
struct UnevenRates {
  UnevenRates(const Mesh& mesh, int axis);

  double advection;
  double diffusion = 0;
};

/// The rows of an axis's table, which weigh each cell's nearest neighbours.
enum TableRow : int { first_ahead, first_behind, second_ahead, second_behind, table_rows };

/// The tables of x, y and z in turn, for a block with its halo. Empty if every axis is even.
std::vector<double> nearest_tables(const Mesh& mesh, const Block& block);

/// A kernel's way into them.
struct Tables {
  Tables(const double* tables, const Block& block);

  const double* start[3] = {};  ///< The first row's entry for the first owned cell.
  std::int64_t length[3] = {};  ///< Of a row.
};

}  // namespace onepass::solver
