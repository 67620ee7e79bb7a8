#pragma once
// No-slip walls. The other sweeps let nothing through a wall and take the cell's own values there.
// These two follow them over the cells that touch it, and add the difference.

#include "solver/models/navier_stokes_kernels.hpp"
#include "solver/numerics/walls.hpp"

namespace onepass::solver::navier_stokes {
namespace {  // One copy for each back end.

/// Gives the velocity's gradient the wall's own velocity.
struct WallGradients : Arrays {
  static constexpr bool cloned = false;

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

/// The wall's stress, its work and its heat.
struct WallFluxes : Arrays {
  static constexpr bool cloned = false;

  NoSlipWall wall;

  [[nodiscard]] ONEPASS_KERNEL double thrust(std::int64_t cell) const {
    return scratch(pressure, cell) - gas.viscosity * (1.0 / 3) * scratch(dilatation, cell);
  }

  [[nodiscard]] ONEPASS_KERNEL Vector<conserved_count> compute(std::int64_t cell,
                                                               const Position& /*position*/) const {
    const double conductance = gas.viscosity / (wall.width * wall.distance);
    // The thrust is extrapolated to the wall. The cell's own would leave its density of first
    // order.
    const double excess = 0.5 * (thrust(cell) - thrust(cell - wall.outward * strides[wall.axis]));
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
