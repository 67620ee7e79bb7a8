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

/// Quotients or square roots. The divider is slow and works beside the other units, so a sum that
/// takes these along hides much of their time.
struct Errand {
  Op op = Op::divide;
  int cells = 0;
  const double* a = nullptr;
  const double* b = nullptr;  ///< Readable for a square root too.
  double* out = nullptr;
};

/// Memory for a sum to fetch into the cache: so many bytes for each of its terms.
struct Wish {
  const char* start = nullptr;
  int bytes = 0;
};

/// Adds the values, each times its factor unless `factors` is null. An errand has n / 2 cells or
/// one more.
void add_terms(BinnedSum& sum, int n, const double* values, const double* factors, Wish wish = {},
               const Errand& errand = {});
double plain_sum(int n, const double* values, const double* factors);

/// Of the values or their negations. NaN if any is.
double least(int n, const double* values, bool negated);
/// Quicker than least(), and false only if that could not replace `best`.
bool may_undercut(int n, const double* values, bool negated, double best);

std::int64_t count(int n, const double* conditions);

}  // namespace onepass::detail::loops
