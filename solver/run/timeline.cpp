#include "solver/run/timeline.hpp"

#include <algorithm>

namespace onepass::solver {
namespace {

bool reached(double time, double dt, double target) {
  return Clock{.time = time, .dt = dt}.reached(target);
}

}  // namespace

double Timeline::advance(double dt) {
  // Knuth's two-sum, with the error folded back in.
  const double sum = now_.time + dt;
  const double added = sum - now_.time;
  const double error = (now_.time - (sum - added)) + (dt - added) + now_.carry;
  const double time = sum + error;
  if (settings_.end && !reached(*settings_.end, dt, time)) {
    now_ = {now_.step + 1, *settings_.end, 0, *settings_.end - now_.time - now_.carry};
  } else {
    now_ = {now_.step + 1, time, error - (time - sum), dt};
  }
  return now_.dt;
}

bool Timeline::finished() const {
  return (settings_.steps && now_.step >= *settings_.steps) ||
         (settings_.end && reached(now_.time, now_.dt, *settings_.end));
}

Clock Timeline::clock() const {
  const double end = settings_.end.value_or(now_.time);
  const bool at_end = reached(now_.time, now_.dt, end) && reached(end, now_.dt, now_.time);
  return {now_.step, at_end ? end : now_.time, now_.dt, finished()};
}

double Timeline::fraction_done() const {
  if (finished()) return 1;
  const double of_steps =
      settings_.steps ? static_cast<double>(now_.step) / static_cast<double>(*settings_.steps) : 0;
  return std::max(of_steps, settings_.end ? now_.time / *settings_.end : 0);
}

}  // namespace onepass::solver
