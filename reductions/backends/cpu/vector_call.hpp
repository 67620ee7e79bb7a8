#pragma once

namespace onepass::detail::maths {

/// Calls one of libmvec's AVX2 functions on n values, four at a time. `b` is null for a function of
/// one argument. The processor must have AVX2.
void call_on_fours(void* function, int n, const double* a, const double* b, double* out);

}  // namespace onepass::detail::maths
