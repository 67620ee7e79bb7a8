#pragma once
// How a back end runs Fourier transforms.

#include <cstdint>

namespace onepass::detail {

/// The shape of a field to transform, as planes of rows. The rows lie along a transformed axis, and
/// each has room for its complex modes. A column is the same mode of every plane.
struct Planes {
  std::int64_t length = 1;  ///< Of a row.
  std::int64_t rows = 1;
  std::int64_t planes = 1;
  bool transforms_across = false;  ///< Whether the axis from row to row is transformed.
  bool transforms_columns = false;
  /// Ranks share out planes and columns in runs of these lengths, which depend only on the grid. A
  /// library that transforms one run at a time thus gives the same bits on any number of ranks.
  std::int64_t plane_run = 1;
  std::int64_t column_run = 1;
  bool single_rank = false;  ///< Whether this rank has all planes and columns.

  [[nodiscard]] std::int64_t row_modes() const { return length / 2 + 1; }
  [[nodiscard]] std::int64_t columns() const { return rows * row_modes(); }
};

class Fourier {
 public:
  Fourier() = default;
  Fourier(const Fourier&) = delete;
  Fourier& operator=(const Fourier&) = delete;
  virtual ~Fourier() = default;

  /// Transforms planes in place. The first of them must start a run.
  virtual void transform_planes(double* values, std::int64_t planes, void* stream) = 0;
  /// Adds each mode's squared magnitude to `power`, or overwrites `power` if this is the `first`
  /// call. If the shape `transforms_columns`, they are transformed first, and must start a run.
  virtual void add_power(const double* modes, std::int64_t planes, std::int64_t columns,
                         double* power, bool first, void* stream) = 0;
};

}  // namespace onepass::detail
