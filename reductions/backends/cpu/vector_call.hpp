#pragma once

namespace onepass::detail::maths {

/// The library leaves its vector code for the logarithm of a number that is not positive, and for a
/// power of zero. Both are common under a `where=` or a `max`, so they are answered without it.
enum class Function { logarithm, power, other };

/// Calls one of libmvec's AVX2 functions on n values, four at a time. `b` is null for a function of
/// one argument. The processor must have AVX2.
void call_on_fours(void* function, Function kind, int n, const double* a, const double* b,
                   double* out);

}  // namespace onepass::detail::maths
