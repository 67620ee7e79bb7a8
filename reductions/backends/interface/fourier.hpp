#pragma once
// How a back end runs Fourier transforms.

#include <cstdint>

#include "reductions/base/portable.hpp"

namespace onepass::detail {

/// The shape of a field to transform, as planes of rows. The rows lie along a transformed axis, and
/// each has room for its complex modes. A column is the same mode of every plane.
struct Planes {
  std::int64_t length = 1;  ///< Of a row.
  std::int64_t rows = 1;
  std::int64_t planes = 1;
  bool transforms_across = false;  ///< Whether the axis from row to row is transformed.
  bool transforms_columns = false;
  /// The doubles from one row to the next. If columns are transformed, it is twice row_modes().
  std::int64_t row_pitch = 2;
  /// Ranks share out planes and columns in runs of these lengths, which depend only on the grid. A
  /// library that transforms one run at a time thus gives the same bits on any number of ranks.
  std::int64_t plane_run = 1;
  std::int64_t column_run = 1;
  bool single_rank = false;  ///< Whether this rank has all planes and columns.
  /// The power of so many consecutive rows, or else planes, is added up in their order. The last
  /// sum may have fewer. A run of planes holds whole sums.
  std::int64_t summed_rows = 1;
  std::int64_t summed_planes = 1;

  [[nodiscard]] ONEPASS_INLINE std::int64_t row_modes() const { return length / 2 + 1; }
  [[nodiscard]] std::int64_t columns() const { return rows * row_modes(); }
  [[nodiscard]] ONEPASS_INLINE std::int64_t sums_of_rows() const {
    return (rows - 1) / summed_rows + 1;
  }
  [[nodiscard]] std::int64_t sums_of_planes(std::int64_t count) const {
    return (count + summed_planes - 1) / summed_planes;
  }
  /// How many values of the power so many planes give.
  [[nodiscard]] std::int64_t powers_of_planes(std::int64_t count) const {
    return sums_of_planes(count) * sums_of_rows() * row_modes();
  }
};

/// The planes or columns that are given to a function must start a run. Those that add power add
/// each mode's squared magnitude to `power`, or overwrite `power` if this is the `first` call.
class Fourier {
 public:
  Fourier() = default;
  Fourier(const Fourier&) = delete;
  Fourier& operator=(const Fourier&) = delete;
  virtual ~Fourier() = default;

  /// The whole transform, unless the shape `transforms_columns`. It overwrites the values.
  virtual void add_power_of_planes(double* values, std::int64_t planes, double* power, bool first,
                                   void* stream) = 0;

  /// The first half of the transform if the shape `transforms_columns`, and else all of it. It
  /// works in place.
  virtual void transform_planes(double* values, std::int64_t planes, void* stream) = 0;
  /// The second half, to the power or in place.
  virtual void add_power_of_columns(const double* modes, std::int64_t columns, double* power,
                                    bool first, void* stream) = 0;
  virtual void transform_columns(double* modes, std::int64_t columns, void* stream) = 0;
};

}  // namespace onepass::detail
