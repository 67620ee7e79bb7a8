#include "io/fields/datasets/dimensions.hpp"

#include <fmt/core.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <string_view>

#include "io/fields/datasets/objects.hpp"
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

/// Gives a dimension its name, and with that its axis and centring if the name tells them.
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

/// Adds to a dimension all that a coordinate variable says of it.
void apply_coordinate(hid_t coordinate, Dimension& dimension) {
  const std::string path = path_of(coordinate);
  name_dimension(dimension, path.substr(path.rfind('/') + 1));
  name_dimension(dimension, attribute_word(coordinate, "NAME"));
  if (!dimension.axis) dimension.axis = axis_by_attributes(coordinate);
  dimension.units = units_of(coordinate);
  if (hdf5::shape_of(coordinate) == hdf5::Shape(1, dimension.size))
    dimension.points = read_coordinate(coordinate);
  if (!dimension.points.empty() && dimension.axis != time_axis)
    dimension.faces = read_bounds(coordinate, dimension);
  if (has_attribute(coordinate, "c_grid_axis_shift")) dimension.centring = Centring::stated_faces;
}

/// Whether an auxiliary coordinate varies along the dimension that has this size and scale. Without
/// dimension scales, only the sizes can tell.
bool varies_along(hid_t auxiliary, hsize_t size, const std::string& scale) {
  const hdf5::Shape shape = hdf5::shape_of(auxiliary);
  for (unsigned i = 0; i < shape.size(); ++i) {
    const auto own = coordinate_of(auxiliary, i);
    if (shape[i] == size && (!own || scale.empty() || path_of(*own) == scale)) return true;
  }
  return false;
}

/// Describes a dimension such as i by an auxiliary coordinate such as x(i), if just one of those is
/// a list of positions along a known axis.
void apply_auxiliary(hid_t dataset, const std::string& scale, Dimension& dimension) {
  std::vector<Dimension> usable;
  for (const auto& [name, auxiliary] : listed_coordinates(dataset)) {
    if (path_of(auxiliary) == scale || !varies_along(auxiliary, dimension.size, scale)) continue;
    dimension.unused_coordinate = name;
    Dimension described{dimension.size};
    apply_coordinate(auxiliary, described);
    if (!described.axis && is_vertical(name)) described.axis = 2;
    if (!described.points.empty() && described.axis &&
        dimension.axis.value_or(*described.axis) == described.axis)
      usable.push_back(described);
  }
  if (usable.size() == 1) dimension = usable[0];
}

Dimension describe_dimension(hid_t dataset, unsigned index, hsize_t size) {
  Dimension dimension{static_cast<std::int64_t>(size)};
  std::array<char, 1024> label{};
  if (H5DSget_label(dataset, index, label.data(), label.size() - 1) > 0)
    name_dimension(dimension, label.data());
  const std::optional<hdf5::Handle> scale = coordinate_of(dataset, index);
  if (scale) apply_coordinate(*scale, dimension);
  if (dimension.points.empty() || (!dimension.axis && !is_vertical(dimension.name)))
    apply_auxiliary(dataset, scale ? path_of(*scale) : "", dimension);
  // A forecast's step counts hours, say, from no date.
  if (!dimension.axis && time_scale(dimension.units)) dimension.axis = time_axis;
  return dimension;
}

/// Names the dimensions and gives them their points, if the dataset is an openPMD mesh or a
/// component of one. Throws Error if that is not Cartesian, or its attributes do not fit it.
void describe_openpmd_mesh(hid_t dataset, std::vector<Dimension>& dimensions) {
  // A vector's components are datasets in a group, which has the attributes that they share.
  const auto group = find_group(dataset, group_of(path_of(dataset)));
  const hid_t record = has_attribute(dataset, "axisLabels") || !group ? dataset : hid_t{*group};
  const std::vector<std::string> labels = attribute_texts(record, "axisLabels");
  if (labels.empty()) return;
  if (const std::string geometry = attribute_text(record, "geometry");
      !geometry.empty() && geometry != "cartesian") {
    throw Error(fmt::format(
        "its openPMD geometry is {}, and only 'cartesian' is read; save it on a Cartesian grid",
        quote(geometry)));
  }
  const std::size_t rank = dimensions.size();
  const auto unfit = [&](const char* name) {
    return Error(
        fmt::format("it has {} dimensions, and its {} has not one entry for each", rank, name));
  };
  const auto numbers = [&](hid_t object, const char* name, double otherwise) {
    std::vector<double> values = attribute_numbers(object, name);
    if (values.size() <= 1) values.resize(rank, values.empty() ? otherwise : double{values[0]});
    if (values.size() != rank) throw unfit(name);
    return values;
  };
  if (labels.size() != rank) throw unfit("axisLabels");
  const std::vector<double> spacing = numbers(record, "gridSpacing", 0);
  const std::vector<double> offset = numbers(record, "gridGlobalOffset", 0);
  const std::vector<double> unit = numbers(record, "gridUnitSI", 1);
  const std::vector<double> position = numbers(dataset, "position", 0.5);
  const bool fortran = attribute_word(record, "dataOrder") == "f";
  for (std::size_t i = 0; i < rank; ++i) {
    Dimension& dimension = dimensions[fortran ? rank - 1 - i : i];
    dimension = {dimension.size};
    name_dimension(dimension, labels[i]);
    if (spacing[i] == 0) continue;
    const auto at = [&](double cells) { return (offset[i] + cells * spacing[i]) * unit[i]; };
    for (std::int64_t j = 0; j < dimension.size; ++j)
      dimension.points.push_back(at(static_cast<double>(j) + position[i]));
    // Each entry stands for a cell around it, unless the file also has entries between these.
    for (std::int64_t j = 0; j <= dimension.size; ++j)
      dimension.faces.push_back(at(static_cast<double>(j) + (position[i] - 0.5)));
    dimension.centring = position[i] == 0.5 ? Centring::stated_centres : Centring::stated_faces;
  }
}

}  // namespace

std::vector<Dimension> describe_dimensions(hid_t dataset) {
  std::vector<Dimension> dimensions;
  for (const hsize_t size : hdf5::shape_of(dataset))
    dimensions.push_back(describe_dimension(dataset, dimensions.size(), size));
  describe_openpmd_mesh(dataset, dimensions);
  return dimensions;
}

bool is_vertical(const std::string& name) {
  return is_among(lower_case(name), {"altitude", "depth", "lev", "level", "plev", "sigma"});
}

std::vector<std::pair<std::string, hdf5::Handle>> listed_coordinates(hid_t field) {
  std::vector<std::pair<std::string, hdf5::Handle>> found;
  for (const std::string& name : split_at_spaces(attribute_text(field, "coordinates"))) {
    if (auto listed = find_dataset(field, group_of(path_of(field)) + name))
      found.emplace_back(name, std::move(*listed));
  }
  return found;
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

}  // namespace onepass::detail::io
