#pragma once

#include <hdf5.h>

#include <vector>

namespace onepass::solver {

/// What a dataset's stored numbers stand for, by the netCDF and CF conventions.
class Packing {
 public:
  Packing() = default;
  /// Throws Error if it does not hold real numbers, or its attributes make no sense.
  explicit Packing(hid_t dataset);

  /// The name of the mark, if this stored number marks a cell as missing. Otherwise null.
  [[nodiscard]] const char* missing_mark(double stored) const;
  [[nodiscard]] double unpack(double stored) const;

 private:
  struct Mark {
    double value;
    const char* name;
  };

  [[nodiscard]] double with_meant_sign(double stored) const;

  std::vector<Mark> marks_;
  /// Added to an integer that `_Unsigned` puts out of range: 2^bits, or its negative.
  double wrap_ = 0;
  double scale_ = 1;
  double offset_ = -0.0;  ///< Which changes no number, not even -0.
};

}  // namespace onepass::solver
