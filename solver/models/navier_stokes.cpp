#include <cmath>

#include "solver/models/navier_stokes_kernels.hpp"

namespace onepass::solver {

struct NavierStokes;

namespace {

using navier_stokes::Gas;

class Flow final : public Model {
 public:
  Flow(Traits traits, const Gas& gas, const Stencil& stencil)
      : Model(std::move(traits)), gas_(gas), stencil_(stencil) {}

  void to_stored(std::span<std::vector<double>> values) const override {
    for (std::size_t cell = 0; cell < values[0].size(); ++cell) {
      const double rho = values[0][cell];
      const double p = values[4][cell];
      if (rho <= 0 || p <= 0) throw InputError("rho and p must be above 0 in every cell");
      double twice_kinetic = 0;
      for (std::size_t i = 1; i <= 3; ++i) {
        const double u = values[i][cell];
        values[i][cell] = rho * u;
        twice_kinetic += rho * u * u;
      }
      values[4][cell] = p / (gas_.gamma - 1) + 0.5 * twice_kinetic;
    }
  }

  void advance(Machine& machine, const Block& block, const Box& region,
               const Stage& stage) const override {
    if (region.size() == 0) return;
    const navier_stokes::Arrays arrays{
        stage, gas_, stencil_, block.size, {block.strides[0], block.strides[1], block.strides[2]}};
    with_radius(stencil_.radius, [&](auto radius) {
      sweep(machine, block, block.widened(region, 2 * radius()), navier_stokes::Primitives{arrays});
      sweep(machine, block, block.widened(region, radius()),
            navier_stokes::Gradients<radius()>{arrays});
      sweep(machine, block, region, navier_stokes::Update<radius()>{arrays});
    });
  }

 private:
  Gas gas_;
  Stencil stencil_;
};

std::vector<Formula> derived_fields(const Gas& gas) {
  return {{"u", "mx/rho", "Velocity along x"},
          {"v", "my/rho", "Velocity along y"},
          {"w", "mz/rho", "Velocity along z"},
          {"p", "(" + literal(gas.gamma) + " - 1)*(E - 0.5*(mx*u + my*v + mz*w))", "Pressure"},
          {"T", "p/rho", "Temperature, with the gas constant 1"}};
}

std::vector<Formula> builtins(const Gas& gas) {
  const std::string x = "(ddy(w) - ddz(v))";
  const std::string y = "(ddz(u) - ddx(w))";
  const std::string z = "(ddx(v) - ddy(u))";
  const std::string speed2 = "(u^2 + v^2 + w^2)";
  const std::string strain =
      "2*(ddx(u)^2 + ddy(v)^2 + ddz(w)^2) + (ddy(u) + ddx(v))^2 + (ddz(u) + ddx(w))^2 + "
      "(ddz(v) + ddy(w))^2 - 2/3*(ddx(u) + ddy(v) + ddz(w))^2";
  return {
      {"mass", "integral(rho)", "Mass"},
      {"total_energy", "integral(E)", "Internal and kinetic energy"},
      {"kinetic_energy", "mean(0.5*rho*" + speed2 + ")", "Mean kinetic energy"},
      {"enstrophy", "mean(0.5*rho*(" + x + "^2 + " + y + "^2 + " + z + "^2))", "Mean enstrophy"},
      {"dissipation", literal(gas.viscosity) + "*mean(" + strain + ")", "Mean viscous dissipation"},
      {"helicity", "mean(u*" + x + " + v*" + y + " + w*" + z + ")", "Mean helicity"},
      {"max_mach", "sqrt(max(" + speed2 + "/T)/" + literal(gas.gamma) + ")",
       "Greatest Mach number"},
  };
}

/// Convection along each axis, sound along the diagonal, and the quickest of the two diffusions.
std::string stability_rate(const Gas& gas, const Stencil& stencil) {
  std::string rate;
  double diagonal = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double along = stencil.advection_rate(axis);
    rate += literal(along) + "*abs(" + "uvw"[axis] + ") + ";
    diagonal += along * along;
  }
  const double diffusion =
      gas.viscosity * std::max(4.0 / 3, gas.gamma / gas.prandtl) * stencil.diffusion_rate();
  return rate + "sqrt(" + literal(gas.gamma * diagonal) + "*T) + " + literal(diffusion) + "/rho";
}

}  // namespace

template <>
std::unique_ptr<Model> make<NavierStokes, this_backend>(const Entry& input, const Grid& grid) {
  const Entry model = input["model"];
  model.allow_only({"name", "viscosity", "gamma", "prandtl"});
  const Gas gas{number_at_least(model["viscosity"], 0, 0), number_at_least(model["gamma"], 1, 1.4),
                number_at_least(model["prandtl"], 0, 0.71)};
  if (gas.gamma == 1) model["gamma"].fail("it must be above 1");
  if (gas.prandtl == 0) model["prandtl"].fail("it must be above 0");
  const Stencil stencil(grid);
  Traits traits;
  traits.fields = {"rho", "mx", "my", "mz", "E"};
  traits.initial = {{"rho", ""}, {"u", "0"}, {"v", "0"}, {"w", "0"}, {"p", ""}};
  traits.components = navier_stokes::conserved_count;
  traits.scratch_arrays = navier_stokes::scratch_count;
  traits.reach = 2 * stencil.radius;
  traits.derived = derived_fields(gas);
  traits.builtins = builtins(gas);
  traits.parameters = {
      {"viscosity", gas.viscosity}, {"gamma", gas.gamma}, {"prandtl", gas.prandtl}};
  traits.rate = stability_rate(gas, stencil);
  return std::make_unique<Flow>(std::move(traits), gas, stencil);
}

}  // namespace onepass::solver
