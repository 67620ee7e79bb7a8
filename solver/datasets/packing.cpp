#include "solver/datasets/packing.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <optional>

#include "io/hdf5.hpp"
#include "onepass/error.hpp"
#include "solver/datasets/attributes.hpp"

namespace onepass::solver {

namespace hdf5 = detail::hdf5;

namespace {

/// NC_FILL_FLOAT and NC_FILL_DOUBLE, about 9.97e36.
constexpr double netcdf_real_fill = 0x1.ep122;

/// Elsewhere an integer such as 65535 is data. netCDF has no default for bytes.
std::optional<double> netcdf_integer_fill(hid_t dataset, int bits, bool is_signed) {
  if (bits == 8 || has_attribute(dataset, "_FillValue")) return std::nullopt;
  const double fill = is_signed ? 1 - std::ldexp(1, bits - 1) : std::ldexp(1, bits) - 1;
  double declared = 0;
  H5Pget_fill_value(hdf5::Handle(H5Dget_create_plist(dataset)), H5T_NATIVE_DOUBLE, &declared);
  const bool netcdf = H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0;
  return netcdf || declared == fill ? std::optional(fill) : std::nullopt;
}

double one_number(hid_t dataset, const char* name, double otherwise) {
  if (!has_attribute(dataset, name)) return otherwise;
  const std::vector<double> numbers = attribute_numbers(dataset, name);
  if (numbers.size() != 1 || !std::isfinite(numbers[0])) {
    throw Error(fmt::format("its {} is not one finite number", name));
  }
  return numbers[0];
}

}  // namespace

Packing::Packing(hid_t dataset)
    : scale_(one_number(dataset, "scale_factor", 1)),
      offset_(one_number(dataset, "add_offset", -0.0)) {
  const hdf5::Handle type(H5Dget_type(dataset));
  const H5T_class_t kind = H5Tget_class(type);
  const auto bits = static_cast<int>(8 * H5Tget_size(type));
  if (kind == H5T_FLOAT) {
    marks_.push_back({netcdf_real_fill, "netCDF's default fill value"});
  } else if (kind == H5T_INTEGER) {
    const bool is_signed = H5Tget_sign(type) == H5T_SGN_2;
    if (attribute_word(dataset, "_Unsigned") == (is_signed ? "true" : "false")) {
      wrap_ = std::ldexp(is_signed ? 1 : -1, bits);
    }
    if (const auto fill = netcdf_integer_fill(dataset, bits, is_signed)) {
      marks_.push_back({*fill, "netCDF's default fill value"});
    }
  } else if (kind != H5T_ENUM && (kind != H5T_BITFIELD || bits != 8)) {
    throw Error("it does not hold real numbers or booleans");
  }
  for (const char* name : {"_FillValue", "missing_value"}) {
    for (const double value : attribute_numbers(dataset, name)) {
      // A mark such as 1e20 is often given in double precision for data in single.
      const bool single =
          kind == H5T_FLOAT && bits == 32 && std::abs(value) <= std::numeric_limits<float>::max();
      marks_.push_back({single ? static_cast<float>(value) : value, name});
    }
  }
}

double Packing::with_meant_sign(double stored) const {
  const bool wraps = wrap_ > 0 ? stored < 0 : wrap_ < 0 && stored >= -wrap_ / 2;
  return wraps ? stored + wrap_ : stored;
}

const char* Packing::missing_mark(double stored) const {
  for (const auto& [value, name] : marks_) {
    if (stored == value || with_meant_sign(stored) == value ||
        (std::isnan(stored) && std::isnan(value))) {
      return name;
    }
  }
  return nullptr;
}

double Packing::unpack(double stored) const { return with_meant_sign(stored) * scale_ + offset_; }

}  // namespace onepass::solver
