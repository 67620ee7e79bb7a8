#pragma once

#include <string>
#include <vector>

#include "solver/numerics/walls.hpp"

namespace onepass::solver {

/// An expression for the rate at which the Navier-Stokes kernels lower the mean kinetic energy. It
/// uses the same differences as they do, so it is exact but for the error of the time step.
std::string kinetic_energy_loss(const Mesh& mesh, double viscosity,
                                const std::vector<NoSlipWall>& walls);

}  // namespace onepass::solver
