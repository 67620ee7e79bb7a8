#pragma once
// The kernels for no-slip walls. The main kernels let no flux through a wall, and take the cell's
// own values for those on the wall. These two then run over the cells that touch the wall, and add
// the correction.

#include "solver/models/navier_stokes_kernels.hpp"
#include "solver/numerics/walls.hpp"

namespace onepass::solver::navier_stokes {
namespace {  // One copy for each back end.

/// Corrects the dilatation and the work for the wall's own velocity.
struct WallGradients : Arrays {
  static constexpr bool simd_clones = false;

  NoSlipWall wall;

  [[nodiscard]] ONEPASS_KERNEL Vector<4> compute(std::int64_t cell,
                                                 const Position& /*position*/) const {
    const double across = wall.outward / wall.width;
    const double normal = scratch(velocity + wall.axis, cell);
    const double expansion = -across * normal;
    Vector<4> out{{scratch(dilatation, cell) + expansion}};
    ONEPASS_UNROLL
    for (int j = 0; j < 3; ++j) {
      const double u = scratch(velocity + j, cell);
      out.at[1 + j] =
          scratch(work + j, cell) + (normal * (across * (wall.u[j] - u)) - 2.0 / 3 * expansion * u);
    }
    return out;
  }

  [[nodiscard]] ONEPASS_KERNEL bool store(std::int64_t cell, const Vector<4>& values) const {
    return store_scratch(dilatation, cell, values);
  }
};

/// Adds the wall's stress, the work of that stress, and the heat flux.
struct WallFluxes : Arrays {
  static constexpr bool simd_clones = false;

  NoSlipWall wall;

  [[nodiscard]] ONEPASS_KERNEL double effective_pressure(std::int64_t cell) const {
    return scratch(pressure, cell) - gas.viscosity * (1.0 / 3) * scratch(dilatation, cell);
  }

  [[nodiscard]] ONEPASS_KERNEL Vector<conserved_count> compute(std::int64_t cell,
                                                               const Position& /*position*/) const {
    const double conductance = gas.viscosity / (wall.width * wall.distance);
    // The effective pressure is extrapolated to the wall. With the cell's own value, the density in
    // that cell would be only of first order.
    const double excess = 0.5 * (effective_pressure(cell) -
                                 effective_pressure(cell - wall.outward * strides[wall.axis]));
    const double push = -wall.outward * excess / wall.width;
    Vector<conserved_count> rate{};
    double kinetic = 0;
    ONEPASS_UNROLL
    for (int i = 0; i < 3; ++i) {
      const double u = scratch(velocity + i, cell);
      const double drag = conductance * (wall.u[i] - u);
      rate.at[momentum + i] = drag + (i == wall.axis ? push : 0);
      rate.at[energy] += wall.u[i] * drag;
      kinetic += 0.5 * u * u;
    }
    const double heat = wall.enthalpy - (scratch(enthalpy, cell) - kinetic);
    rate.at[energy] += wall.isothermal ? conductance / gas.prandtl * heat : 0;
    return corrected(cell, rate);
  }
};

}  // namespace
}  // namespace onepass::solver::navier_stokes
