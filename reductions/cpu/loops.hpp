#pragma once
// Prebuilt SIMD loops over a run of cells. The processor's best version is chosen at load time.

#include <cstdint>

#include "onepass/view.hpp"
#include "reductions/graph.hpp"
#include "reductions/kernel/binned_sum.hpp"

namespace onepass::detail::loops {

/// `out` overlaps no operand, and unused operands may be null. Transcendentals call the scalar
/// library function, so a cell's bits never depend on its place in the run.
void operate(Op op, int n, const double* a, const double* b, const double* c, double* out);

/// So many elements, or rows, that lie `stride` elements apart.
struct Spaced {
  int count;
  std::int64_t stride;
};

/// Converts the rows, and puts them end to end.
void gather(Spaced row, Spaced rows, const void* data, Type type, double* out);

/// The sum of the values, each times its factor unless `factors` is null. It is in window
/// `lowest_window` or, if the terms need it, a higher one. Meanwhile n values at `wanted`, if that
/// is not null, are fetched into the cache.
BinnedSum binned_sum(int n, const double* values, const double* factors, int lowest_window,
                     const double* wanted = nullptr);
double plain_sum(int n, const double* values, const double* factors);

/// Of the values or their negations. NaN if any is.
double least(int n, const double* values, bool negated);
/// Quicker than least(), and false only if that could not replace `best`.
bool may_undercut(int n, const double* values, bool negated, double best);

std::int64_t count(int n, const double* conditions);

}  // namespace onepass::detail::loops
