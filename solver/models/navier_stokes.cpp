// The Navier-Stokes model: its input keys, built-in diagnostics, stable step and order of sweeps.
// The equations are in navier_stokes_kernels.hpp.

#include <cmath>

#include "io/yaml/sets.hpp"
#include "solver/models/kinetic_energy_loss.hpp"
#include "solver/models/navier_stokes_walls.hpp"
#include "solver/numerics/walls.hpp"

namespace onepass::solver {

struct NavierStokes;

namespace {

using navier_stokes::Gas;
using Walls = std::vector<NoSlipWall>;

class Flow final : public Model {
 public:
  Flow(Traits traits, const Mesh& mesh, const Gas& gas, Walls walls)
      : Model(std::move(traits), mesh), gas_(gas), stencil_(mesh), walls_(std::move(walls)) {}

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
    const navier_stokes::Arrays arrays{{stage, block.size},
                                       gas_,
                                       stencil_,
                                       {block.strides[0], block.strides[1], block.strides[2]},
                                       {stage.tables, block}};
    const Box wide = block.widened(region, stencil_.radius);
    if constexpr (navier_stokes::stores_primitives)
      sweep(machine, block, block.widened(wide, stencil_.radius),
            navier_stokes::Primitives{arrays});
    with_shape(stencil_, [&](auto radius, auto even) {
      sweep(machine, block, wide, navier_stokes::Gradients<radius(), even()>{arrays});
    });
    for (const NoSlipWall& wall : walls_)
      sweep(machine, block, wall.cells_in(block, wide), navier_stokes::WallGradients{arrays, wall});
    with_shape(stencil_, [&](auto radius, auto even) {
      update(machine, block, region, navier_stokes::Update<radius(), even()>{arrays});
    });
    for (const NoSlipWall& wall : walls_)
      sweep(machine, block, wall.cells_in(block, region), navier_stokes::WallFluxes{arrays, wall});
  }

 private:
  Gas gas_;
  Stencil stencil_;
  Walls walls_;
};

std::vector<Formula> derived_fields(const Gas& gas) {
  return {{"u", "mx/rho", "Velocity along x"},
          {"v", "my/rho", "Velocity along y"},
          {"w", "mz/rho", "Velocity along z"},
          {"p", "(" + literal(gas.gamma) + " - 1)*(E - 0.5*(mx*u + my*v + mz*w))", "Pressure"},
          {"T", "p/rho", "Temperature, with the gas constant 1"}};
}

std::vector<Formula> builtins(const Gas& gas, const Mesh& mesh) {
  const std::string speed2 = "(u^2 + v^2 + w^2)";
  // A series knows this diagnostic by its form, which therefore stays written out where it can.
  const std::string strain =
      mesh.geometry.coordinates == Coordinates::cartesian
          ? "2*(ddx(u)^2 + ddy(v)^2 + ddz(w)^2) + (ddy(u) + ddx(v))^2 + (ddz(u) + ddx(w))^2 + "
            "(ddz(v) + ddy(w))^2 - 2/3*(ddx(u) + ddy(v) + ddz(w))^2"
          : "2*norm(sym(grad([u, v, w])))^2 - 2/3*div([u, v, w])^2";
  const std::vector<Builtin> hydro = detail::diagnostics_of_set("hydro");
  const auto from_hydro = [&](const char* name) -> Formula {
    const Builtin& found = *std::ranges::find(hydro, name, &Builtin::name);
    return {found.name, found.expression, found.description};
  };
  std::vector<Formula> all{
      {"mass", "integral(rho)", "Mass"},
      {"total_energy", "integral(E)", "Internal and kinetic energy"},
      from_hydro("kinetic_energy"),
      from_hydro("enstrophy"),
      {"dissipation", literal(gas.viscosity) + "*mean(" + strain + ")", "Mean viscous dissipation"},
      from_hydro("helicity")};
  all.push_back({"max_mach", "sqrt(max(" + speed2 + "/T)/" + literal(gas.gamma) + ")",
                 "Greatest Mach number"});
  return all;
}

/// Reads the walls, and adds their values and built-in diagnostics to `traits`.
Walls no_slip_walls(const Entry& input, const Mesh& mesh, const Gas& gas, Traits& traits) {
  const std::vector<std::string> keys{"u", "v", "w", "T"};
  const double cp = gas.gamma / (gas.gamma - 1);
  Walls walls;
  for (const Wall& place : read_walls(input, mesh, keys)) {
    NoSlipWall& wall = walls.emplace_back(NoSlipWall{place});
    std::vector<Formula> fluxes;
    for (int i = 0; i < 3; ++i) {
      const Entry given = wall.given(input, keys[i]);
      wall.u[i] = given ? given.number() : 0;
      if (wall.u[i] != 0) traits.wall_values[keys[i] + " at " + wall.name()] = wall.u[i];
      if (i == wall.axis && wall.u[i] != 0)
        given.fail("it must be 0, since nothing flows through a wall");
      if (i == wall.axis) continue;
      fluxes.push_back({"wall_shear_" + keys[i] + "_" + wall.name(),
                        wall.mean_flux(gas.viscosity, keys[i], wall.u[i]),
                        std::string("Mean stress on that wall along ") + axis_names[i]});
    }
    if (const Entry given = wall.given(input, "T")) {
      const double temperature = traits.wall_values["T at " + wall.name()] = given.number();
      if (temperature <= 0) given.fail("it must be above 0");
      wall.isothermal = true;
      wall.enthalpy = cp * temperature;
      fluxes.push_back({"wall_heat_flux_" + wall.name(),
                        wall.mean_flux(-gas.viscosity * cp / gas.prandtl, "T", temperature),
                        "Mean heat flux from that wall"});
    }
    if (mesh.geometry.coordinates == Coordinates::cartesian)
      traits.builtins.insert(traits.builtins.end(), fluxes.begin(), fluxes.end());
  }
  return walls;
}

/// An expression for one over the longest stable step. It adds the rates of convection along each
/// axis, of sound along the diagonal, and of the faster of viscosity and heat conduction.
std::string stability_rate(const Gas& gas, const Mesh& mesh) {
  const Stencil stencil(mesh);
  const double diffusivity = gas.viscosity * std::max(4.0 / 3, gas.gamma / gas.prandtl);
  std::string convection;
  double diagonal = 0;
  // The terms of uneven axes, which differ from cell to cell.
  std::string sound;
  std::string diffusion;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string speed = std::string("*abs(") + "uvw"[axis] + ") + ";
    if (mesh.even(axis)) {
      const double along = stencil.advection_rate(axis);
      convection += literal(along) + speed;
      diagonal += along * along;
      continue;
    }
    const UnevenRates rates(mesh, axis);
    const std::string per_width = std::string("*(1/d") + axis_names[axis] + ")";
    convection += literal(rates.advection).append(per_width).append(speed);
    sound += " + " + literal(gas.gamma * rates.advection * rates.advection) + per_width + "^2";
    diffusion += " + " + literal(diffusivity * rates.diffusion) + per_width + "^2";
  }
  return convection + "sqrt((" + literal(gas.gamma * diagonal) + sound + ")*T) + (" +
         literal(diffusivity * stencil.diffusion_rate()) + diffusion + ")/rho";
}

}  // namespace

template <>
std::unique_ptr<Model> make<NavierStokes, this_backend>(const Entry& input, const Mesh& mesh,
                                                        const Names& /*offered*/) {
  const Entry model = input["model"];
  model.allow_only({"name", "viscosity", "gamma", "prandtl"});
  const Gas gas{number_at_least(model["viscosity"], 0, 0), number_at_least(model["gamma"], 1, 1.4),
                number_at_least(model["prandtl"], 0, 0.71)};
  if (gas.gamma == 1) model["gamma"].fail("it must be above 1");
  if (gas.prandtl == 0) model["prandtl"].fail("it must be above 0");
  Traits traits;
  traits.fields = {"rho", "mx", "my", "mz", "E"};
  traits.initial = {{"rho", ""}, {"u", "0"}, {"v", "0"}, {"w", "0"}, {"p", ""}};
  traits.components = navier_stokes::conserved_count;
  traits.scratch_arrays = navier_stokes::scratch_count;
  traits.reach = 2 * Stencil(mesh).radius;
  traits.derived = derived_fields(gas);
  traits.builtins = builtins(gas, mesh);
  traits.for_sets = {{"nu", literal(gas.viscosity) + "/mean(rho)", "Kinematic viscosity"},
                     {"gamma", literal(gas.gamma), "Ratio of specific heats"}};
  traits.parameters = {
      {"viscosity", gas.viscosity}, {"gamma", gas.gamma}, {"prandtl", gas.prandtl}};
  traits.rate = stability_rate(gas, mesh);
  traits.rate_hint = "is field 'rho' or 'p' negative?";
  // About the density times the speed of sound or of the flow, whichever is greater.
  const std::string momentum = "sqrt(rho*E)";
  traits.scales = {"rho", momentum, momentum, momentum, "E"};
  Walls walls = no_slip_walls(input, mesh, gas, traits);
  if (mesh.geometry.coordinates == Coordinates::cartesian) {
    traits.builtins.push_back({"kinetic_energy_loss",
                               kinetic_energy_loss(mesh, gas.viscosity, walls),
                               "The scheme's own -d(kinetic_energy)/dt, sources aside"});
  }
  return std::make_unique<Flow>(std::move(traits), mesh, gas, std::move(walls));
}

}  // namespace onepass::solver
