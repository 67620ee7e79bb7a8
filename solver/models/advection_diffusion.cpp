// da/dt + velocity . grad a = diffusivity lap a, for any number of scalars.

#include <cmath>

#include "solver/numerics/differences.hpp"
#include "solver/numerics/runge_kutta.hpp"
#include "solver/numerics/walls.hpp"

namespace onepass::solver {

struct AdvectionDiffusion;

namespace {

/// A cell's rate of change is the sum, over its neighbours, of these weights times the neighbour's
/// value minus the cell's own.
struct Weights {
  double ahead[3][4];
  double behind[3][4];
  /// If some axis is uneven, the nearest neighbours' weights are computed from these two and the
  /// tables.
  double diffusivity;
  double velocity[3];
};

template <int Radius, bool Even>
struct Update : System<1> {
  static constexpr int cells_per_thread = Radius <= 2 ? 4 : 1;
  static constexpr bool simd_clones = Even || Radius <= 2;

  Weights weights;
  std::int64_t strides[3];
  Tables tables;

  [[nodiscard]] ONEPASS_KERNEL Vector<1> compute(std::int64_t cell,
                                                 const Position& position) const {
    const double* a = stage.current + cell;
    const double here = a[0];
    double rate = 0;
    ONEPASS_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      ONEPASS_UNROLL
      for (int m = 0; m < Radius; ++m) {
        const std::int64_t reach = (m + 1) * strides[axis];
        double ahead = weights.ahead[axis][m];
        double behind = weights.behind[axis][m];
        if (!Even && m == 0) {
          const Neighbours pair = nearest(tables, axis, position);
          const double velocity = weights.velocity[axis];
          ahead = weights.diffusivity * pair.second_ahead - velocity * pair.first_ahead;
          behind = weights.diffusivity * pair.second_behind + velocity * pair.first_behind;
        }
        rate += ahead * (a[reach] - here) + behind * (a[-reach] - here);
      }
    }
    return advanced(cell, {{rate}});
  }
};

/// Adds what diffuses in from a wall of fixed value.
struct WallFlux : System<1> {
  static constexpr int cells_per_thread = 1;
  static constexpr bool simd_clones = false;

  double conductance;
  double value;

  [[nodiscard]] ONEPASS_KERNEL Vector<1> compute(std::int64_t cell,
                                                 const Position& /*position*/) const {
    return corrected(cell, {{conductance * (value - stored(0, cell))}});
  }
};

/// The walls at which a scalar has a fixed value, each with that value.
using FixedWalls = std::vector<std::pair<Wall, double>>;

class Scalars final : public Model {
 public:
  Scalars(Traits traits, const Mesh& mesh, const Weights& weights, std::vector<FixedWalls> walls)
      : Model(std::move(traits), mesh),
        stencil_(mesh),
        weights_(weights),
        walls_(std::move(walls)) {}

  void advance(Machine& machine, const Block& block, const Box& region,
               const Stage& stage) const override {
    with_shape(stencil_, [&](auto radius, auto even) {
      update(machine, block, region,
             Update<radius(), even()>{{stage, block.size},
                                      weights_,
                                      {block.strides[0], block.strides[1], block.strides[2]},
                                      {stage.tables, block}});
    });
    for (const auto& [wall, value] : walls_[stage.field]) {
      sweep(machine, block, wall.cells_in(block, region),
            WallFlux{
                {stage, block.size}, weights_.diffusivity / (wall.width * wall.distance), value});
    }
  }

 private:
  Stencil stencil_;
  Weights weights_;
  std::vector<FixedWalls> walls_;
};

void add_scalar(Traits& traits, const std::string& name) {
  traits.fields.push_back(name);
  traits.initial.emplace_back(name, "");
  const std::string of = "(" + name + ")";
  traits.builtins.push_back({name + "_total", "integral" + of, "Integral of " + name});
  traits.builtins.push_back({name + "_mean", "mean" + of, "Mean of " + name});
  traits.builtins.push_back({name + "_rms", "rms" + of, "Root mean square of " + name});
  traits.builtins.push_back({name + "_min", "min" + of, "Least " + name});
  traits.builtins.push_back({name + "_max", "max" + of, "Greatest " + name});
}

std::vector<FixedWalls> fix_walls(const Entry& input, const Mesh& mesh, double diffusivity,
                                  Traits& traits) {
  std::vector<FixedWalls> fixed(traits.fields.size());
  for (const Wall& wall : read_walls(input, mesh, traits.fields)) {
    for (std::size_t field = 0; field < fixed.size(); ++field) {
      const std::string& name = traits.fields[field];
      const Entry given = wall.given(input, name);
      if (!given) continue;
      const double value = traits.wall_values[name + " at " + wall.name()] = given.number();
      fixed[field].emplace_back(wall, value);
      if (mesh.geometry.coordinates != Coordinates::cartesian) continue;
      traits.builtins.push_back({name + "_flux_" + wall.name(),
                                 wall.mean_flux(-diffusivity, name, value),
                                 "Mean flux of " + name + " from that wall"});
    }
  }
  return fixed;
}

}  // namespace

template <>
std::unique_ptr<Model> make<AdvectionDiffusion, this_backend>(const Entry& input, const Mesh& mesh,
                                                              const Names& offered) {
  const Entry model = input["model"];
  model.allow_only({"name", "diffusivity", "velocity"});
  const Stencil stencil(mesh);
  Traits traits;
  traits.reach = stencil.radius;
  const double diffusivity = traits.parameters["diffusivity"] =
      number_at_least(model["diffusivity"], 0, 0);
  double rate = diffusivity * stencil.diffusion_rate();
  Weights weights{};
  weights.diffusivity = diffusivity;
  for (int axis = 0; axis < 3; ++axis) {
    const double velocity = model["velocity"] ? per_axis(model["velocity"])[axis].number() : 0;
    traits.parameters[std::string("velocity.") + axis_names[axis]] = velocity;
    if (velocity != 0 && mesh.has_walls(axis)) {
      per_axis(model["velocity"])[axis].fail(std::string("it must be 0 along ") + axis_names[axis] +
                                             ", since nothing flows through a wall");
    }
    weights.velocity[axis] = velocity;
    rate += std::abs(velocity) * stencil.advection_rate(axis);
    if (!mesh.even(axis)) {
      const UnevenRates rates(mesh, axis);
      const double width = mesh.least_width(axis);
      rate +=
          (std::abs(velocity) * rates.advection + diffusivity * rates.diffusion / width) / width;
    }
    for (int m = 0; m < stencil.radius; ++m) {
      const double diffusion = diffusivity * stencil.second[axis][m];
      weights.ahead[axis][m] = diffusion - velocity * stencil.first[axis][m];
      weights.behind[axis][m] = diffusion + velocity * stencil.first[axis][m];
    }
  }
  traits.rate = rate;
  for (const std::string& name : offered) add_scalar(traits, name);
  std::vector<FixedWalls> walls = fix_walls(input, mesh, diffusivity, traits);
  return std::make_unique<Scalars>(std::move(traits), mesh, weights, std::move(walls));
}

}  // namespace onepass::solver
