// Convection conserves kinetic energy, so the loss has two parts, which follow from summation by
// parts. The Laplacian removes mu times the squared differences between neighbours. The effective
// pressure p - mu d/3 adds its product with the dilatation d.

#include "solver/models/kinetic_energy_loss.hpp"

#include <fmt/core.h>

#include "solver/numerics/stencil.hpp"

namespace onepass::solver {
namespace {

struct LossTerms {
  std::string friction = "0";
  std::string dilatation = "0";
  /// Added to the dilatation, because the effective pressure is extrapolated to the walls.
  std::string at_walls;
};

std::string squared_jump(char axis, int cells) {
  return fmt::format(
      "((shift(u, {0}={1}) - u)^2 + (shift(v, {0}={1}) - v)^2 + (shift(w, {0}={1}) - w)^2)", axis,
      cells);
}

void add_uneven_axis(const Mesh& mesh, int axis, LossTerms& terms) {
  const char x = "xyz"[axis];
  const auto but_in = [&](std::int64_t plane, const std::string& term) {
    return mesh.periodic(axis) ? term : fmt::format("if(i{} == {}, 0, {})", x, plane, term);
  };
  const auto through_face = [&](int side) {
    return fmt::format("(shift({0}, {1}={2}) + {0})", "uvw"[axis], x, side);
  };
  const std::int64_t last = mesh.grid.cells[axis] - 1;
  terms.friction += " + " + but_in(last, fmt::format("{1}/((shift({0}, {0}=1) - {0})*d{0})", x,
                                                     squared_jump(x, 1)));
  terms.dilatation += fmt::format(" + ({} - {})/(2*d{})", but_in(last, through_face(1)),
                                  but_in(0, through_face(-1)), x);
}

void add_wall(const NoSlipWall& wall, LossTerms& terms) {
  const char x = "xyz"[wall.axis];
  terms.friction +=
      fmt::format(" + if(i{} == {}, (u*(u - ({})) + v*(v - ({})) + w*(w - ({})))/{}, 0)", x,
                  wall.plane, wall.u[0], wall.u[1], wall.u[2], wall.width * wall.distance);
  terms.at_walls += fmt::format(
      " {0} (if(i{1} == {2}, {3}, 0) - if(i{1} == {4}, shift({3}, {1}={5}), 0))/(2*d{1})",
      wall.outward > 0 ? '-' : '+', x, wall.plane, "uvw"[wall.axis], wall.plane - wall.outward,
      wall.outward);
}

}  // namespace

std::string kinetic_energy_loss(const Mesh& mesh, double viscosity,
                                const std::vector<NoSlipWall>& walls) {
  const Stencil stencil(mesh);
  LossTerms terms;
  for (int axis = 0; axis < 3; ++axis) {
    if (mesh.grid.cells[axis] == 1) continue;
    if (!mesh.even(axis)) {
      add_uneven_axis(mesh, axis, terms);
      continue;
    }
    terms.dilatation += fmt::format(" + dd{}({})", "xyz"[axis], "uvw"[axis]);
    for (int m = 0; m < stencil.radius; ++m)
      terms.friction +=
          fmt::format(" + {}*{}", stencil.second[axis][m], squared_jump("xyz"[axis], m + 1));
  }
  for (const NoSlipWall& wall : walls) add_wall(wall, terms);
  return fmt::format("mean({0}*({1}) - (p - {0}/3*({2}))*({2}{3}))", viscosity, terms.friction,
                     terms.dilatation, terms.at_walls);
}

}  // namespace onepass::solver
