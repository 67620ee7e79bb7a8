#pragma once
// Prebuilt SIMD loops over a run of cells. The processor's best version is chosen at load time.

#include <array>
#include <cstdint>
#include <span>

#include "onepass/view.hpp"
#include "reductions/graph/graph.hpp"

namespace onepass::detail::loops {

/// `out` overlaps no operand, and unused operands may be null. A cell's bits never depend on its
/// place in the run.
void operate(Op op, int n, const double* a, const double* b, const double* c, double* out);
/// Fills n values with copies of the first `period`.
void repeat(double* values, int period, int n);

/// The length of a run's rows, the number of rows in a plane, and the number of planes.
using Counts = std::array<int, 3>;

/// A run's values, in rows of contiguous doubles.
struct Rows {
  const double* data = nullptr;
  std::int64_t row_pitch = 0;
  std::int64_t plane_pitch = 0;

  [[nodiscard]] const double* row(std::int64_t j, std::int64_t plane) const {
    return data + j * row_pitch + plane * plane_pitch;
  }
  [[nodiscard]] bool are_end_to_end(const Counts& counts) const {
    return (counts[1] == 1 || row_pitch == counts[0]) &&
           (counts[2] == 1 || plane_pitch == std::int64_t{counts[0]} * counts[1]);
  }
};

/// A term of a stencil: (ahead - behind) * weight.
struct Difference {
  Rows ahead;
  Rows behind;
  double weight = 0;
};

/// Adds one or two terms in turn to `earlier`, or to each other if that is null.
void add_differences(Counts counts, std::span<const Difference> terms, const double* earlier,
                     double* out);

void find_bins(const Bins& bins, int n, const double* values, double* out);
/// Computes each cell's entry from its key and, unless `earlier` is null, from its entry under the
/// keys before.
void find_entries(const Entries& entries, bool wraps, int n, const double* keys,
                  const double* earlier, double* out);

/// `count` elements, rows or planes that lie `stride` elements apart.
struct Spaced {
  int count;
  std::int64_t stride;
};
using Shape = std::array<Spaced, 3>;

/// Converts the rows to doubles, and puts them end to end.
void load(const Shape& shape, const void* data, Type type, double* out);
void store(const Shape& shape, void* data, Type type, const double* values);

void add(Accumulator kind, Word* item, const Cells& cells);
/// Adds each value to the item that its `second` selects. A count of all cells has no values.
void scatter(Accumulator kind, Word* items, const Cells& cells);

/// How many of n entries equal the first without a break, rounded down to a multiple of 16.
int stretch_of(const double* entries, int n);

/// Counts the cells in each bin of `second`, finding the bins in the same loop.
void count_in(const Bins& bins, Word* counts, const Cells& cells);
bool can_count_in(const Binning& binning);

}  // namespace onepass::detail::loops
