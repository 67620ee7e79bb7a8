#include "solver/numerics/step_control.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <numbers>
#include <set>

namespace onepass::solver {
namespace {

constexpr double no_limit = std::numeric_limits<double>::infinity();
/// The number of steps that a run takes if the model's stability does not limit them.
constexpr double steps_if_unlimited = 1000;
/// A short output `interval` cannot force more steps than this on a run.
constexpr double most_steps_for_rows = 10000;
/// A step is at most this many times as long as the one before, if the sources are checked.
constexpr double step_growth = 1.2;
/// Checking the sources in all cells costs up to half a step. So that is done once in this many
/// steps, and the other steps check one cell in this many.
constexpr std::int64_t thinning = 64;
/// A run stops after this many tiny steps in a row. A jump in a source needs some hundreds of them,
/// while a stiff source needs them for ever.
constexpr int most_tiny_steps = 10000;

double shortest_interval(const Entry& root) {
  double shortest = no_limit;
  for (const char* section : {"output", "snapshots"}) {
    for (const Entry& item : root[section].items()) {
      if (!item.is_mapping()) continue;
      if (item["interval"]) shortest = std::min(shortest, item["interval"].number());
      if (!item["times"]) continue;
      std::set<double> times{0};
      for (const Entry& time : item["times"].items()) times.insert(std::max(time.number(), 0.0));
      for (auto time = std::next(times.begin()); time != times.end(); ++time)
        shortest = std::min(shortest, *time - *std::prev(time));
    }
  }
  return shortest;
}

/// The spacing of the lattice of cells that most steps check. The lattice keeps at least eight
/// cells along each axis that has that many. x is thinned last, since whole rows are the quickest
/// to read.
Index3 lattice_spacing(const Index3& cells) {
  Index3 spacing{1, 1, 1};
  std::int64_t left = thinning;
  for (const int axis : {2, 1, 2, 1, 0}) {
    const std::int64_t most = std::min<std::int64_t>(axis == 0 ? left : 8, left);
    const std::int64_t factor = std::clamp<std::int64_t>(cells[axis] / spacing[axis] / 8, 1, most);
    spacing[axis] *= factor;
    left /= factor;
  }
  return spacing;
}

}  // namespace

std::vector<std::size_t> fields_with_checked_source(const Problem& problem) {
  std::vector<std::size_t> fields;
  for (std::size_t i = 0; i < problem.sources.size() && !problem.settings.time.dt; ++i) {
    if (!problem.sources[i].steady) fields.push_back(problem.forced[i]);
  }
  return fields;
}

StepControl::StepControl(MPI_Comm comm, const Problem& problem, Machine& machine,
                         Solution& solution, Evaluator* evaluator)
    : problem_(problem),
      settings_(problem.settings.time),
      machine_(machine),
      solution_(solution),
      evaluator_(evaluator),
      sources_change_(!fields_with_checked_source(problem).empty()),
      shortest_interval_(shortest_interval(problem.input.root())) {
  const bool sources_move_rate = problem.rate && !problem.sources.empty();
  if (!sources_change_ && !sources_move_rate) return;
  constexpr Index3 every_cell{1, 1, 1};
  all_cells_.emplace(comm, problem, machine, solution, every_cell);
  if (const Index3 spacing = lattice_spacing(problem.settings.mesh.grid.cells);
      spacing != every_cell) {
    lattice_.emplace(comm, problem, machine, solution, spacing);
  }
}

double StepControl::longest(double rate) const {
  if (settings_.dt) return *settings_.dt;
  const double stable = rate > 0 ? settings_.cfl / rate : no_limit;
  double cap = no_limit;
  if (stable == no_limit) {  // Nothing moves, so any step will do.
    const Mesh& mesh = problem_.settings.mesh;
    cap = std::max(
        settings_.cfl * std::min({mesh.least_width(0), mesh.least_width(1), mesh.least_width(2)}),
        settings_.end.value_or(0) / steps_if_unlimited);
  }
  if (settings_.end) {
    const double end = *settings_.end;
    // Time functions see the steps, so with them the steps must not depend on the rows.
    if (stable >= end && !problem_.plan.has_time_functions)
      cap = std::min(cap, std::max(shortest_interval_, end / most_steps_for_rows));
    const bool model_limits_step =
        problem_.rate || stable * (problem_.sources.empty() ? 1 : 10) < end;
    if (!model_limits_step && (sources_change_ || problem_.plan.has_time_functions))
      cap = std::min(cap, end / steps_if_unlimited);
  }
  if (cap >= stable) return stable;
  // A round step could be a multiple of a source's period, so that every stage would see the same
  // phase. Dividing by the golden ratio avoids that.
  return sources_change_ ? cap / std::numbers::phi : cap;
}

void StepControl::step(Timeline& timeline, double longest) {
  if (all_cells_) return step_with_checks(timeline, longest);
  const Moment start = timeline.moment();
  const double dt = timeline.advance(longest);
  if (problem_.sources.empty()) {
    solution_.step(dt);
  } else {
    evaluator_->step({start.step, start.time, dt});
  }
}

void StepControl::step_with_checks(Timeline& timeline, double longest) {
  const Moment start = timeline.moment();
  // Some steps fail the check at any length, such as the first step of a field that grows from 0 as
  // t^3. So a step of this length is taken unchecked. It is still long enough for the stages' times
  // to differ.
  const double shortest = std::min(
      longest,
      std::max(1e-10 * std::min(longest, settings_.end.value_or(no_limit)), 1e-14 * start.time));
  double dt = start.step == 0 ? longest : std::clamp(step_growth * start.dt, shortest, longest);
  while (true) {
    Timeline next = timeline;
    const double taken = next.advance(dt);
    double too_long_by = 0;
    const auto short_enough = [&] {
      if (dt > shortest) too_long_by = overshoot(taken, dt < longest || start.step % thinning == 0);
      return too_long_by <= 1;
    };
    if (evaluator_->step({start.step, start.time, taken}, short_enough)) {
      timeline = next;
      break;
    }
    shortened_ = true;
    dt = std::max(taken * std::max(0.7 / too_long_by, 0.1), shortest);
    // The abandoned stages may have overflowed.
    machine_.wait();
    *machine_.alarm() = 0;
  }
  count_tiny_steps(dt < 1e-3 * longest && dt < 1e-6 * settings_.end.value_or(0));
}

// A field that rises from nothing, as in the far tail of a pulse, needs tiny steps only until it
// has reached its size. It cannot double for ever, so each doubling restarts the count.
void StepControl::count_tiny_steps(bool tiny) {
  tiny_steps_ = tiny ? tiny_steps_ + 1 : 0;
  const std::vector<double>& sizes = all_cells_->field_sizes();
  if (!tiny) sizes_to_double_.clear();
  sizes_to_double_.resize(sizes.size());
  for (std::size_t i = 0; tiny && i < sizes.size(); ++i) {
    if (sizes[i] <= 2 * sizes_to_double_[i]) continue;
    sizes_to_double_[i] = sizes[i];
    tiny_steps_ = 0;
  }
}

double StepControl::overshoot(double dt, bool in_all_cells) {
  if (lattice_ && !in_all_cells) {
    const SourceCheck::Estimate estimate = lattice_->estimate_for(dt);
    if (estimate.overshoot <= 1 && !estimate.missed_a_source) return estimate.overshoot;
  }
  return all_cells_->estimate_for(dt).overshoot;
}

bool StepControl::stalled() const { return tiny_steps_ >= most_tiny_steps; }

}  // namespace onepass::solver
