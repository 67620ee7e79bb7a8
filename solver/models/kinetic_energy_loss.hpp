#pragma once

#include <string>
#include <utility>
#include <vector>

#include "solver/numerics/walls.hpp"

namespace onepass::solver {

using WallVelocities = std::vector<std::pair<Wall, Point3>>;

/// An expression for the rate at which the Navier-Stokes kernels lower the mean kinetic energy. It
/// has their own differences, so it is exact but for the error of the time step.
std::string kinetic_energy_loss(const Mesh& mesh, double viscosity, const WallVelocities& walls);

}  // namespace onepass::solver
