#pragma once

#include <hdf5.h>

#include <vector>

namespace onepass::detail::io {

/// Converts a dataset's stored numbers to the values that they stand for, and recognises missing
/// ones, by the netCDF, CF and openPMD conventions.
class Packing {
 public:
  Packing() = default;
  /// Throws Error if it does not hold real numbers, or its attributes make no sense.
  explicit Packing(hid_t dataset);

  /// If this stored number marks a missing cell, the name of the rule that says so. Otherwise null.
  [[nodiscard]] const char* missing_mark(double stored) const;
  [[nodiscard]] double unpack(double stored) const;
  /// Whether cells may be missing, because an attribute says so or because netCDF wrote the file.
  [[nodiscard]] bool expects_missing() const { return expects_missing_; }

 private:
  struct Mark {
    double value;
    const char* name;
  };

  /// A cell is missing if it lies beyond one of these.
  struct Limit {
    double value;
    bool upper;
    bool unpacked;  ///< It applies to the unpacked value, not to the stored one.
  };

  void add_limits(hid_t dataset, const char* name, const std::vector<bool>& uppers);
  [[nodiscard]] double with_meant_sign(double stored) const;

  std::vector<Mark> marks_;
  std::vector<Limit> limits_;
  bool expects_missing_ = false;
  /// Added to an integer that `_Unsigned` puts out of range: 2^bits, or its negative.
  double wrap_ = 0;
  double scale_ = 1;
  double offset_ = -0.0;  ///< Adding -0 changes no number, whereas adding 0 would change -0.
  double unit_ = 1;       ///< openPMD's factor to SI units.
};

/// All the values of a small dataset, such as a coordinate, unpacked. Missing ones are NaN. Empty
/// if it does not hold numbers.
std::vector<double> read_unpacked(hid_t dataset);

}  // namespace onepass::detail::io
