#include "io/fields/datasets/dimensions.hpp"

#include <fmt/core.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <string_view>

#include "io/fields/datasets/attributes.hpp"
#include "io/fields/datasets/opening.hpp"
#include "io/fields/datasets/openpmd.hpp"
#include "io/fields/datasets/packing.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Whether a word is an axis with a letter after it, as staggered grids have: xc, xh, yv or zf.
bool is_staggered_name(std::string_view word) {
  return word.size() == 2 && word.find_first_of("xyz") == 0 &&
         word.find_first_of("cfghmqtuvw") == 1;
}

std::optional<int> axis_called(std::string_view word) {
  if (is_among(word, {"x", "nx", "ix", "lon", "longitude", "r", "radius"})) return 0;
  if (is_among(word, {"y", "ny", "iy", "lat", "latitude"})) return 1;
  if (is_among(word, {"z", "nz", "iz"})) return 2;
  if (is_among(word, {"t", "nt", "time", "times"})) return time_axis;
  return is_staggered_name(word) ? std::optional(word[0] - 'x') : std::nullopt;
}

/// Identifies the axis of a coordinate variable from its attributes, by the CF conventions.
std::optional<int> axis_by_attributes(hid_t coordinate) {
  for (const char* name : {"axis", "cartesian_axis"}) {
    if (const auto axis = axis_called(attribute_word(coordinate, name))) return axis;
  }
  const std::string standard = attribute_word(coordinate, "standard_name");
  const std::string units = attribute_word(coordinate, "units");
  const bool degrees = units.starts_with("degree");
  if (is_among(standard, {"longitude", "grid_longitude", "projection_x_coordinate"}) ||
      (degrees && units != "degree" && (units.ends_with("east") || units.ends_with('e')))) {
    return 0;
  }
  if (is_among(standard, {"latitude", "grid_latitude", "projection_y_coordinate"}) ||
      (degrees && (units.ends_with("north") || units.ends_with('n')))) {
    return 1;
  }
  if (is_among(standard, {"depth", "height", "altitude", "air_pressure", "model_level_number"}) ||
      is_among(units, {"pa", "hpa", "mbar", "millibar", "millibars", "dbar"}) ||
      has_attribute(coordinate, "positive")) {
    return 2;
  }
  if (standard == "time" || units.find(" since ") != std::string::npos) return time_axis;
  return std::nullopt;
}

/// Interprets the suffix of a dimension's name, such as "c" in xc or "faces" in x_faces. The "h" in
/// xh stays unknown, because it means centres in some programs and faces in others.
Centring centring_marked(std::string_view mark) {
  if (is_among(mark, {"c", "m", "t", "rho", "centre", "centres", "center", "centers"}))
    return Centring::named_centres;
  if (is_among(mark, {"f", "g", "q", "u", "v", "w", "face", "faces", "edge", "edges", "stag"}))
    return Centring::named_faces;
  return Centring::unknown;
}

/// The coordinate variable of a dimension: HDF5's first dimension scale, or a scale itself.
std::optional<hdf5::Handle> coordinate_of(hid_t dataset, unsigned dimension) {
  const auto keep = [](hid_t, unsigned, hid_t scale, void* out) -> herr_t {
    *static_cast<hid_t*>(out) = scale;
    return H5Iinc_ref(scale) < 0 ? -1 : 1;
  };
  if (attribute_text(dataset, "CLASS") == DIMENSION_SCALE_CLASS && dimension == 0)
    return find_dataset(dataset, path_of(dataset));
  hid_t scale = -1;
  if (H5DSiterate_scales(dataset, dimension, nullptr, keep, &scale) <= 0) return std::nullopt;
  return hdf5::Handle(scale);
}

/// Reads the faces from the variable that CF's attribute `bounds` names, which has the two ends of
/// each cell. The faces come in the same order as the points.
std::vector<double> read_bounds(hid_t coordinate, const Dimension& dimension) {
  const std::string name = attribute_text(coordinate, "bounds");
  const auto bounds = find_dataset(coordinate, group_of(path_of(coordinate)) + name);
  // xarray keeps the attribute when it saves a variable without its bounds.
  if (!bounds) return {};
  const auto refuse = [&](const char* why) {
    return Error(
        fmt::format("the bounds {} of its coordinate {} {}; mend them, or delete the "
                    "coordinate's attribute 'bounds'",
                    quote(name), quote(dimension.name), why));
  };
  const std::vector<double> ends = read_unpacked(*bounds);
  if (std::ssize(ends) != 2 * dimension.size || hdf5::shape_of(*bounds).back() != 2)
    throw refuse("are not two numbers for each cell");
  const bool falls = dimension.points.back() < dimension.points.front();
  std::vector<double> faces;
  for (std::size_t i = 0; i < ends.size(); i += 2) {
    const bool swapped = (ends[i + 1] < ends[i]) != falls;
    const double start = ends[swapped ? i + 1 : i];
    const double end = ends[swapped ? i : i + 1];
    if (i == 0) faces.push_back(start);
    if (!(std::abs(start - faces.back()) < 0.01 * std::abs(end - start)))
      throw refuse("leave gaps between cells, or overlap");
    faces.push_back(end);
  }
  return faces;
}

Dimension describe_dimension(hid_t dataset, unsigned index, hsize_t size) {
  Dimension dimension{static_cast<std::int64_t>(size)};
  std::array<char, 1024> label{};
  if (H5DSget_label(dataset, index, label.data(), label.size() - 1) > 0)
    name_dimension(dimension, label.data());
  const std::optional<hdf5::Handle> coordinate = coordinate_of(dataset, index);
  if (!coordinate) return dimension;
  const std::string path = path_of(*coordinate);
  name_dimension(dimension, path.substr(path.rfind('/') + 1));
  name_dimension(dimension, attribute_word(*coordinate, "NAME"));
  if (!dimension.axis) dimension.axis = axis_by_attributes(*coordinate);
  dimension.units = units_of(*coordinate);
  if (hdf5::shape_of(*coordinate) == hdf5::Shape{size})
    dimension.points = read_coordinate(*coordinate);
  if (!dimension.points.empty() && dimension.axis != time_axis)
    dimension.faces = read_bounds(*coordinate, dimension);
  if (has_attribute(*coordinate, "c_grid_axis_shift")) dimension.centring = Centring::stated_faces;
  return dimension;
}

}  // namespace

void name_dimension(Dimension& dimension, const std::string& name) {
  if (dimension.axis || name.empty()) return;
  const std::string word = lower_case(name);
  const std::string first = word.substr(0, word.find('_'));
  const std::string last = word.substr(word.rfind('_') + 1);
  dimension.axis = axis_called(word);
  // This recognises names such as x_centre, xt_ocean, grid_x and ocean_time.
  if (!dimension.axis &&
      (is_among(first, {"x", "y", "z", "lon", "lat", "time"}) || is_staggered_name(first)))
    dimension.axis = axis_called(first);
  if (!dimension.axis && is_among(last, {"x", "y", "z", "time"}))
    dimension.axis = axis_called(last);
  if (!dimension.axis && !dimension.name.empty()) return;
  dimension.name = name;
  dimension.centring = is_staggered_name(first) ? centring_marked(first.substr(1))
                       : first != word          ? centring_marked(last)
                       : dimension.axis         ? Centring::named_centres
                                                : Centring::unknown;
}

std::vector<Dimension> describe_dimensions(hid_t dataset) {
  std::vector<Dimension> dimensions;
  for (const hsize_t size : hdf5::shape_of(dataset))
    dimensions.push_back(describe_dimension(dataset, dimensions.size(), size));
  describe_openpmd_mesh(dataset, dimensions);
  return dimensions;
}

bool is_coordinate(hid_t dataset) {
  return hdf5::shape_of(dataset).size() <= 1 && !has_attribute(dataset, DIMENSION_LIST);
}

std::vector<double> read_coordinate(hid_t coordinate) {
  if (attribute_word(coordinate, "NAME").starts_with("this is a netcdf dimension but not"))
    return {};
  std::vector<double> values = read_unpacked(coordinate);
  if (std::ranges::all_of(values, [](double value) { return std::isnan(value); })) values.clear();
  return values;
}

void make_rising(Dimension& dimension) {
  const std::vector<double>& guide = dimension.points.empty() ? dimension.faces : dimension.points;
  dimension.reversed = !guide.empty() && guide.back() < guide.front();
  for (std::vector<double>* values : {&dimension.points, &dimension.faces}) {
    if (dimension.reversed) std::ranges::reverse(*values);
    for (std::size_t i = 0; i < values->size(); ++i) {
      if (std::isfinite((*values)[i]) && (i == 0 || (*values)[i] > (*values)[i - 1])) continue;
      throw Error(fmt::format(
          "its coordinate {} neither rises nor falls throughout; save it in order, as xarray's "
          "sortby gives it",
          quote(dimension.name)));
    }
  }
}

}  // namespace onepass::detail::io
