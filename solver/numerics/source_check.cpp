#include "solver/numerics/source_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "reductions/base/blocks.hpp"

namespace onepass::solver {
namespace {

// The tolerances at cfl 1. They apply to the error estimate, and the true errors are smaller. The
// error tolerances scale with the cube of cfl, so that halving cfl about halves the step, whatever
// limits it.

/// The mean error, as a share of the field's mean magnitude.
constexpr double error_of_field = 2e-5;
/// The mean error, as a share of what the source adds. This one matters where a field has a large
/// offset, as a temperature in kelvins does.
constexpr double error_of_source = 2e-2;
/// The error of the worst cell, as a share of the field's greatest scale.
constexpr double error_of_a_cell = 2e-3;
/// What a source may add to a cell, as a share of the scale that the model gives.
constexpr double growth_of_a_cell = 0.1;

/// An error below this share of a field's scale does not count, so round-off limits no step.
constexpr double negligible_share = 1e-9;
/// An error that is close to underflow does not count either.
constexpr double negligible_error = 1e-290;

Index3 divided_up(Index3 index, const Index3& spacing) {
  for (int axis = 0; axis < 3; ++axis)
    index[axis] = (index[axis] + spacing[axis] - 1) / spacing[axis];
  return index;
}

/// The cells of a view whose indices are multiples of `spacing`, as a block of a coarser grid.
View on_lattice(View view, const Index3& spacing) {
  const Box whole = view.box;
  Box coarse{divided_up(whole.first, spacing)};
  Index3 offset{};
  for (int axis = 0; axis < 3; ++axis) {
    offset[axis] = coarse.first[axis] * spacing[axis] - whole.first[axis];
    coarse.cells[axis] = (whole.cells[axis] - offset[axis] + spacing[axis] - 1) / spacing[axis];
  }
  if (coarse.size() == 0) return {.memory = view.memory};
  view = detail::moved(view, offset, coarse);
  view.ghosts = {};
  for (int axis = 0; axis < 3; ++axis) view.strides[axis] *= spacing[axis];
  return view;
}

}  // namespace

SourceCheck::SourceCheck(MPI_Comm comm, const Problem& problem, Machine& machine,
                         const Solution& solution, const Index3& spacing)
    : machine_(machine),
      cfl_(problem.settings.time.cfl),
      service_(comm, {.cells = divided_up(problem.settings.mesh.grid.cells, spacing)},
               {.backend = problem.options.backend, .sums = Sums::reproducible}) {
  const Traits& traits = problem.model->traits();
  const auto add = [&](const std::string& name, const View& view) {
    service_.add_field(name, on_lattice(view, spacing));
    return name;
  };
  const auto watch = [&](const char* reduction, const std::string& value) {
    return service_.watch(fmt::format("{}(abs({}))", reduction, value), Masking::ignored);
  };
  // The scales are written in the model's field names. The user's definitions are left out of this
  // service, since their names could clash with those added here.
  for (std::size_t i = 0; i < traits.scales.size(); ++i) add(traits.fields[i], solution.view(i));
  for (std::size_t i = 0; i < problem.sources.size(); ++i) {
    const std::size_t index = problem.forced[i];
    const auto source = [&](const char* name, StageTime when) {
      return add(fmt::format("{}_{}", name, i), solution.source(index, when));
    };
    const std::string middle = source("middle", StageTime::middle);
    if (!traits.scales.empty())
      growths_.push_back(watch("max", fmt::format("{}/({})", middle, traits.scales[index])));
    if (problem.sources[i].steady) continue;
    const std::string start = source("start", StageTime::start);
    const std::string end = source("end", StageTime::end);
    const std::string gap = fmt::format("{} + {} - 2*{}", start, end, middle);
    const std::string size = fmt::format("(abs({}) + abs({}))/2", start, end);
    const std::string field = traits.scales.empty()
                                  ? add(fmt::format("field_{}", i), solution.view(index))
                                  : traits.fields[index];
    const std::string& scale = traits.scales.empty() ? field : traits.scales[index];
    errors_.push_back({watch("mean", gap), watch("max", gap), watch("mean", size),
                       watch("mean", field), watch("mean", scale), watch("max", scale)});
  }
  service_.start();
}

SourceCheck::Estimate SourceCheck::estimate_for(double dt) {
  service_.sample({.replayed = true}, machine_.stream());
  Estimate estimate;
  const auto note = [&](double overshoot) {
    estimate.overshoot = std::isnan(overshoot) ? std::numeric_limits<double>::infinity()
                                               : std::max(estimate.overshoot, overshoot);
  };
  for (const Watch growth : growths_)
    note(dt * service_.latest(growth) / (cfl_ * growth_of_a_cell));
  const double strictness = cfl_ * cfl_ * cfl_;
  field_sizes_.clear();
  for (const ErrorWatches& watches : errors_) {
    const double size = field_sizes_.emplace_back(service_.latest(watches.mean_field));
    const double added = dt * service_.latest(watches.mean_source);
    const double negligible =
        negligible_share * service_.latest(watches.mean_scale) + negligible_error;
    // An error grows at least as the square of the step.
    const auto compare = [&](Watch gap, double allowed) {
      note(std::sqrt(dt * service_.latest(gap) / 3 / (strictness * allowed + negligible)));
    };
    compare(watches.mean_gap, error_of_field * (size + added));
    compare(watches.mean_gap, error_of_source * added);
    compare(watches.max_gap, error_of_a_cell * (service_.latest(watches.max_scale) + added));
    estimate.missed_a_source |= added <= negligible;
  }
  return estimate;
}

}  // namespace onepass::solver
