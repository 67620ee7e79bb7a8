#pragma once
// The stencil as a kernel uses it. If every axis is even (uniform and periodic), the weights are
// constants. Otherwise those of the nearest neighbours come from tables.

#include <type_traits>

#include "solver/numerics/stencil.hpp"
#include "solver/numerics/sweep.hpp"

namespace onepass::solver {
namespace {  // One copy for each back end.

/// Calls `work` with the stencil's radius and evenness as compile-time constants.
template <class Work>
void with_shape(const Stencil& stencil, const Work& work) {
  const auto with_radius = [&](auto even) {
    if (stencil.radius == 1) work(std::integral_constant<int, 1>{}, even);
    if (stencil.radius == 2) work(std::integral_constant<int, 2>{}, even);
    if (stencil.radius == 3) work(std::integral_constant<int, 3>{}, even);
    if (stencil.radius == 4) work(std::integral_constant<int, 4>{}, even);
  };
  stencil.even ? with_radius(std::true_type{}) : with_radius(std::false_type{});
}

/// The weights of the two cells at the same distance ahead and behind along an axis. The methods
/// give that pair's term in each difference.
struct Neighbours {
  /// Both cells have the same weights. The compiler knows this once the loops are unrolled.
  bool symmetric;
  double first_ahead, first_behind, second_ahead, second_behind;

  /// For the first derivative of a quantity that takes the cell's own value at a wall.
  [[nodiscard]] ONEPASS_KERNEL double slope(double ahead, double here, double behind) const {
    if (symmetric) return first_ahead * (ahead - behind);
    return first_ahead * (ahead - here) + first_behind * (here - behind);
  }
  /// For the divergence of a flux that is 0 at a wall.
  [[nodiscard]] ONEPASS_KERNEL double outflow(double ahead, double here, double behind) const {
    if (symmetric) return first_ahead * (ahead - behind);
    return first_ahead * (ahead + here) - first_behind * (here + behind);
  }
  /// For the second derivative.
  [[nodiscard]] ONEPASS_KERNEL double curvature(double ahead, double here, double behind) const {
    if (symmetric) return second_ahead * ((ahead - here) + (behind - here));
    return second_ahead * (ahead - here) + second_behind * (behind - here);
  }
};

ONEPASS_KERNEL Neighbours nearest(const Tables& tables, int axis, const Position& position) {
  const double* entry = tables.start[axis] + position.at[axis];
  const std::int64_t row = tables.length[axis];
  return {false, entry[first_ahead * row], entry[first_behind * row], entry[second_ahead * row],
          entry[second_behind * row]};
}

}  // namespace
}  // namespace onepass::solver
