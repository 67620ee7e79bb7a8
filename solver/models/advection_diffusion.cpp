// da/dt + velocity . grad a = diffusivity lap a, for any number of scalars.

#include <cmath>

#include "solver/sweep.hpp"

namespace onepass::solver {

struct AdvectionDiffusion;

namespace {

/// What a neighbour's excess over the cell adds to the cell's rate of change.
struct Weights {
  double ahead[3][4];
  double behind[3][4];
};

template <int Radius>
struct Update {
  static constexpr int cells_per_thread = Radius <= 2 ? 4 : 1;

  Stage stage;
  Weights weights;
  std::int64_t strides[3];

  [[nodiscard]] ONEPASS_KERNEL double compute(std::int64_t cell) const {
    const double* a = stage.current + cell;
    const double here = a[0];
    double rate = 0;
    ONEPASS_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      ONEPASS_UNROLL
      for (int m = 0; m < Radius; ++m) {
        const std::int64_t reach = (m + 1) * strides[axis];
        rate += weights.ahead[axis][m] * (a[reach] - here) +
                weights.behind[axis][m] * (a[-reach] - here);
      }
    }
    const double base = stage.base[cell];
    return base + stage.weight * ((here - base) + stage.dt * rate);
  }

  [[nodiscard]] ONEPASS_KERNEL bool store(std::int64_t cell, double value) const {
    stage.next[cell] = value;
    return is_finite(value);
  }
};

class Scalars final : public Model {
 public:
  Scalars(Traits traits, const Weights& weights) : Model(std::move(traits)), weights_(weights) {}

  void advance(Machine& machine, const Block& block, const Box& region,
               const Stage& stage) const override {
    with_radius(traits().reach, [&](auto radius) {
      sweep(machine, block, region,
            Update<radius()>{
                stage, weights_, {block.strides[0], block.strides[1], block.strides[2]}});
    });
  }

 private:
  Weights weights_;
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

}  // namespace

template <>
std::unique_ptr<Model> make<AdvectionDiffusion, this_backend>(const Entry& input,
                                                              const Grid& grid) {
  const Entry model = input["model"];
  model.allow_only({"name", "diffusivity", "velocity"});
  const Stencil stencil(grid);
  Traits traits;
  traits.reach = stencil.radius;
  const double diffusivity = traits.parameters["diffusivity"] =
      number_at_least(model["diffusivity"], 0, 0);
  double rate = diffusivity * stencil.diffusion_rate();
  Weights weights{};
  for (int axis = 0; axis < 3; ++axis) {
    const double velocity = model["velocity"] ? per_axis(model["velocity"])[axis].number() : 0;
    traits.parameters[std::string("velocity.") + "xyz"[axis]] = velocity;
    rate += std::abs(velocity) * stencil.advection_rate(axis);
    for (int m = 0; m < stencil.radius; ++m) {
      const double diffusion = diffusivity * stencil.second[axis][m];
      weights.ahead[axis][m] = diffusion - velocity * stencil.first[axis][m];
      weights.behind[axis][m] = diffusion + velocity * stencil.first[axis][m];
    }
  }
  traits.rate = rate;
  for (const Entry& scalar : input["initial"].members()) add_scalar(traits, scalar.key());
  return std::make_unique<Scalars>(std::move(traits), weights);
}

}  // namespace onepass::solver
