#pragma once
// Transcendental functions in SIMD, from glibc's libmvec.

#include "reductions/graph/operations.hpp"

namespace onepass::detail::maths {

/// Loads the library, if this machine has it. Later calls do nothing.
void load();

/// Applies an operation to n values and returns true, or returns false if the library lacks it. A
/// value's result does not depend on n, nor on its place among the n. `out` may be `a`, and `b` is
/// null for a function of one argument.
bool operate(Op op, int n, const double* a, const double* b, double* out);

}  // namespace onepass::detail::maths
