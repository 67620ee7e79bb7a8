#include "io/fields/datasets/packing.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <optional>

#include "io/fields/datasets/objects.hpp"
#include "io/hdf5/hdf5.hpp"
#include "onepass/error.hpp"

namespace onepass::detail::io {
namespace {

/// NC_FILL_FLOAT and NC_FILL_DOUBLE, about 9.97e36.
constexpr double netcdf_real_fill = 0x1.ep122;

/// Whether netCDF wrote the dataset, and so left `fill` in the cells that were given no value.
bool filled_by_netcdf(hid_t dataset, double fill) {
  double declared = 0;
  H5Pget_fill_value(hdf5::Handle(H5Dget_create_plist(dataset)), H5T_NATIVE_DOUBLE, &declared);
  return declared == fill || H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0;
}

/// netCDF's default fill value for an integer type, of which bytes have none. In a file that netCDF
/// did not write, a value such as 65535 is ordinary data.
std::optional<double> netcdf_integer_fill(hid_t dataset, int bits, bool is_signed) {
  if (bits == 8 || has_attribute(dataset, "_FillValue")) return std::nullopt;
  const double fill = is_signed ? 1 - std::ldexp(1, bits - 1) : std::ldexp(1, bits) - 1;
  return filled_by_netcdf(dataset, fill) ? std::optional(fill) : std::nullopt;
}

/// Rounds an attribute to the dataset's type: a fill value of 1e20 is often a double beside floats.
double in_precision_of(hid_t type, double value) {
  const bool single = H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(float);
  return single && std::abs(value) <= std::numeric_limits<float>::max() ? static_cast<float>(value)
                                                                        : value;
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
      offset_(one_number(dataset, "add_offset", -0.0)),
      unit_(one_number(dataset, "unitSI", 1)) {
  const hdf5::Handle type(H5Dget_type(dataset));
  const H5T_class_t kind = H5Tget_class(type);
  const auto bits = static_cast<int>(8 * H5Tget_size(type));
  if (kind == H5T_FLOAT) {
    marks_.push_back({netcdf_real_fill, "netCDF's default fill value"});
    expects_missing_ = filled_by_netcdf(dataset, netcdf_real_fill);
  } else if (kind == H5T_INTEGER) {
    const bool is_signed = H5Tget_sign(type) == H5T_SGN_2;
    if (attribute_word(dataset, "_Unsigned") == (is_signed ? "true" : "false")) {
      wrap_ = std::ldexp(is_signed ? 1 : -1, bits);
    }
    if (const auto fill = netcdf_integer_fill(dataset, bits, is_signed)) {
      marks_.push_back({*fill, "netCDF's default fill value"});
      expects_missing_ = true;
    }
  } else if (kind != H5T_ENUM && (kind != H5T_BITFIELD || bits != 8)) {
    throw Error("it does not hold real numbers or booleans");
  }
  for (const char* name : {"_FillValue", "missing_value"}) {
    for (const double value : attribute_numbers(dataset, name)) {
      marks_.push_back({in_precision_of(type, value), name});
      expects_missing_ = true;
    }
  }
  add_limits(dataset, "valid_range", {false, true});
  add_limits(dataset, "valid_min", {false});
  add_limits(dataset, "valid_max", {true});
}

void Packing::add_limits(hid_t dataset, const char* name, const std::vector<bool>& uppers) {
  if (!has_attribute(dataset, name)) return;
  const std::vector<double> values = attribute_numbers(dataset, name);
  if (values.size() != uppers.size())
    throw Error(
        fmt::format("its {} is not {}", name, uppers.size() == 1 ? "a number" : "two numbers"));
  const hdf5::Handle type(H5Dget_type(dataset));
  const hdf5::Handle attribute(H5Aopen(dataset, name, H5P_DEFAULT));
  // CF gives limits in the stored type. Real limits of packed integers are in the unpacked one.
  const bool unpacked = H5Tget_class(type) == H5T_INTEGER &&
                        H5Tget_class(hdf5::Handle(H5Aget_type(attribute))) == H5T_FLOAT;
  for (std::size_t i = 0; i < values.size(); ++i) {
    limits_.push_back({unpacked ? values[i] : with_meant_sign(in_precision_of(type, values[i])),
                       uppers[i], unpacked});
  }
  expects_missing_ = true;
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
  for (const auto& [limit, upper, unpacked] : limits_) {
    const double value = unpacked ? unpack(stored) : with_meant_sign(stored);
    // Packing moves a value by up to half a step, and so may take one at a limit past it.
    const double slack = unpacked ? std::abs(scale_) / 2 : 0;
    if (upper ? value > limit + slack : value < limit - slack)
      return "a value outside its valid range";
  }
  return nullptr;
}

double Packing::unpack(double stored) const {
  return (with_meant_sign(stored) * scale_ + offset_) * unit_;
}

std::vector<double> read_unpacked(hid_t dataset) {
  const H5T_class_t kind = H5Tget_class(hdf5::Handle(H5Dget_type(dataset)));
  const hssize_t count = H5Sget_simple_extent_npoints(hdf5::Handle(H5Dget_space(dataset)));
  if ((kind != H5T_FLOAT && kind != H5T_INTEGER) || count < 1) return {};
  constexpr double missing = std::numeric_limits<double>::quiet_NaN();
  std::vector<double> values(count, missing);
  hdf5::check(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  const Packing packing(dataset);
  for (double& value : values)
    value = packing.missing_mark(value) == nullptr ? packing.unpack(value) : missing;
  return values;
}

}  // namespace onepass::detail::io
