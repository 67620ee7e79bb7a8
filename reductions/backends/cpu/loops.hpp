#pragma once
// Prebuilt SIMD loops over a run of cells. The processor's best version is chosen at load time.

#include <cstdint>

#include "onepass/view.hpp"
#include "reductions/graph/graph.hpp"

namespace onepass::detail::loops {

/// `out` overlaps no operand, and unused operands may be null. Transcendentals call the scalar
/// library function, so a cell's bits never depend on its place in the run.
void operate(Op op, int n, const double* a, const double* b, const double* c, double* out);

void find_bins(const Bins& bins, int n, const double* values, double* out);
/// Computes each cell's entry from its key and, unless `earlier` is null, from its entry under the
/// keys before.
void find_entries(const Entries& entries, bool wraps, int n, const double* keys,
                  const double* earlier, double* out);

/// `count` elements, or rows, that lie `stride` elements apart.
struct Spaced {
  int count;
  std::int64_t stride;
};

/// Converts the rows to doubles, and puts them end to end.
void load(Spaced row, Spaced rows, const void* data, Type type, double* out);
void store(Spaced row, Spaced rows, void* data, Type type, const double* values);

void add(Accumulator kind, Word* item, const Cells& cells);
/// Adds each value to the item that its `second` selects. A count of all cells has no values.
void scatter(Accumulator kind, Word* items, const Cells& cells);

/// Counts the cells in each bin of `second`, finding the bins in the same loop.
void count_in(const Bins& bins, Word* counts, const Cells& cells);
bool can_count_in(const Binning& binning);

}  // namespace onepass::detail::loops
