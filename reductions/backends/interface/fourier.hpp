#pragma once
// What a back end provides for spectra.

#include <cstdint>

namespace onepass::detail {

/// A field as planes of rows, with the rows along a transformed axis. Each row has room for its
/// modes, which are complex. A column is the same mode of every plane.
struct Planes {
  std::int64_t length = 1;  ///< Of a row.
  std::int64_t rows = 1;
  std::int64_t planes = 1;
  bool transforms_across = false;  ///< From row to row.
  bool transforms_columns = false;
  /// Ranks share out planes and columns in runs of so many, which depend on the grid alone. A
  /// library that takes a run at a time thus does the same for any number of ranks.
  std::int64_t plane_run = 1;
  std::int64_t column_run = 1;
  bool single_rank = false;  ///< This rank has all of them.

  [[nodiscard]] std::int64_t row_modes() const { return length / 2 + 1; }
  [[nodiscard]] std::int64_t columns() const { return rows * row_modes(); }
};

class Fourier {
 public:
  Fourier() = default;
  Fourier(const Fourier&) = delete;
  Fourier& operator=(const Fourier&) = delete;
  virtual ~Fourier() = default;

  /// In place, from the start of a run.
  virtual void transform_planes(double* values, std::int64_t planes, void* stream) = 0;
  /// Adds each mode's squared magnitude to `power`, or sets that if it is the `first`. Columns are
  /// transformed before, if they are to be, and then start at a run.
  virtual void add_power(const double* modes, std::int64_t planes, std::int64_t columns,
                         double* power, bool first, void* stream) = 0;
};

}  // namespace onepass::detail
