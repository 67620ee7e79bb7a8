#pragma once
// The serial reference that tests hold the back ends to. It is plain, has wider arithmetic of its
// own, and shares no code with them.

#include <cstdint>
#include <vector>

namespace onepass::detail::reference {

using Values = std::vector<double>;

/// The exact sum, rounded to 64 bits.
long double sum(const Values& values);
/// What a reproducible sum may differ by: 1 ulp, plus n 2^-79 of the largest term.
long double sum_tolerance(const Values& values);

/// The first NaN, or else the first least or greatest value with -0 below +0. -1 if there is none.
std::int64_t argmin(const Values& values);
std::int64_t argmax(const Values& values);

/// Weighted, about the exact mean. Order 1 gives the mean itself.
long double moment(const Values& values, const Values& weights, int order);

/// The bins' counts, then those below, above and NaN.
Values histogram(const Values& values, const Values& edges);

}  // namespace onepass::detail::reference
