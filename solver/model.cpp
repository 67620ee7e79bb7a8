#include "solver/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace onepass::solver {

struct AdvectionDiffusion;
struct NavierStokes;

namespace {

/// Where the stability region of three-stage Runge-Kutta meets each axis. It holds the triangle
/// between them, so the two shares of a step simply add.
constexpr double imaginary_limit = std::numbers::sqrt3;
constexpr double real_limit = 2.5127;

template <class Tag>
std::unique_ptr<Model> make_on(const Entry& input, const Grid& grid,
                               [[maybe_unused]] Backend backend) {
#ifdef ONEPASS_HAS_CUDA
  if (backend == Backend::cuda) return make<Tag, Backend::cuda>(input, grid);
#endif
  return make<Tag, Backend::cpu>(input, grid);
}

}  // namespace

std::unique_ptr<Model> make_model(const Entry& input, const Grid& grid, Backend backend) {
  const std::map<std::string, decltype(&make_model)> models{
      {"advection_diffusion", make_on<AdvectionDiffusion>},
      {"navier_stokes", make_on<NavierStokes>},
  };
  std::vector<std::string> names;
  names.reserve(models.size());
  for (const auto& model : models) names.push_back(model.first);
  return models.at(names[input["model"]["name"].choice(names)])(input, grid, backend);
}

Stencil::Stencil(const Grid& grid) : radius(grid.order / 2) {
  const Differences weights = central_differences(grid.order);
  for (int axis = 0; axis < 3; ++axis) {
    const double spacing = grid.spacing(axis);
    for (int m = 0; m < radius && grid.cells[axis] > 1; ++m) {
      first[axis][m] = weights.first[m] / spacing;
      second[axis][m] = weights.second[m] / (spacing * spacing);
    }
  }
}

double Stencil::advection_rate(int axis) const {
  constexpr int samples = 1024;
  double largest = 0;
  for (int i = 0; i <= samples; ++i) {
    double wavenumber = 0;
    for (int m = 0; m < radius; ++m) {
      wavenumber += 2 * first[axis][m] * std::sin((m + 1) * std::numbers::pi * i / samples);
    }
    largest = std::max(largest, wavenumber);
  }
  // Rounded, so that the time step does not depend on the last bit of a library's sine.
  int exponent = 0;
  const double fraction = std::frexp(largest / imaginary_limit, &exponent);
  return std::ldexp(std::ceil(fraction * 0x1p16), exponent - 16);
}

double Stencil::diffusion_rate() const {
  double largest = 0;
  for (const auto& weights : second) largest += 4 * (weights[0] + weights[2]);
  return largest / real_limit;
}

std::array<Entry, 3> per_axis(const Entry& entry) {
  const std::vector<Entry> items = entry.items();
  if (items.size() == 1) return {items[0], items[0], items[0]};
  if (items.size() != 3) {
    entry.fail(fmt::format("expected one value or three, for x, y and z, not {}", items.size()));
  }
  return {items[0], items[1], items[2]};
}

double number_at_least(const Entry& entry, double least, double otherwise) {
  const double value = entry ? entry.number() : otherwise;
  if (value < least) entry.fail(fmt::format("it must be at least {}, not {}", least, value));
  return value;
}

std::string literal(double value) { return fmt::format("{}", value); }

}  // namespace onepass::solver
