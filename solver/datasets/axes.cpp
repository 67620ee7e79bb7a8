#include "solver/datasets/axes.hpp"

#include <fmt/format.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <array>
#include <string>

#include "io/hdf5.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"
#include "solver/datasets/attributes.hpp"

namespace onepass::solver {

namespace hdf5 = detail::hdf5;

namespace {

constexpr int time_axis = 3;

struct Dimension {
  hsize_t size = 0;
  std::string name = {};
  std::optional<int> axis = {};  ///< As its name or its coordinate's `axis` says; may be time.
  bool descends = false;
};

std::optional<int> axis_named(const std::string& name) {
  const std::string word = lower_case(name);
  if (word == "lon" || word == "longitude") return 0;
  if (word == "lat" || word == "latitude") return 1;
  if (word == "t" || word == "time") return time_axis;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string x(1, "xyz"[axis]);
    // x, nx, ix; xc, xt, xu and the like of staggered grids; x_centre and grid_x.
    if (word == "n" + x || word == "i" + x || word.starts_with(x + "_") ||
        word.ends_with("_" + x) || word == x ||
        (word.size() == 2 && word[0] == x[0] && word.find_first_of("cfhmtuvw") == 1)) {
      return axis;
    }
  }
  return std::nullopt;
}

/// The coordinate variable of a dimension: HDF5's first dimension scale.
std::optional<hdf5::Handle> coordinate_of(hid_t dataset, unsigned dimension) {
  const auto keep = [](hid_t, unsigned, hid_t scale, void* out) -> herr_t {
    *static_cast<hid_t*>(out) = scale;
    return H5Iinc_ref(scale) < 0 ? -1 : 1;
  };
  hid_t scale = -1;
  if (H5DSiterate_scales(dataset, dimension, nullptr, keep, &scale) <= 0) return std::nullopt;
  return hdf5::Handle(scale);
}

bool runs_backwards(hid_t coordinate, hsize_t size) {
  const H5T_class_t kind = H5Tget_class(hdf5::Handle(H5Dget_type(coordinate)));
  if (size < 2 || hdf5::shape_of(coordinate) != hdf5::Shape{size} ||
      (kind != H5T_FLOAT && kind != H5T_INTEGER) ||
      attribute_word(coordinate, "positive") == "down") {
    return false;
  }
  std::array<double, 2> ends{};
  hdf5::read(coordinate, {0}, {2}, H5T_NATIVE_DOUBLE, ends.data());
  double last = ends[0];
  hdf5::read(coordinate, {size - 1}, {1}, H5T_NATIVE_DOUBLE, &last);
  // Longitudes from 180 round to 179 also end below their start.
  return ends[1] < ends[0] && last < ends[0];
}

Dimension describe_dimension(hid_t dataset, unsigned index, hsize_t size) {
  Dimension dimension{size};
  const auto call_it = [&](const std::string& name) {
    if (dimension.axis || name.empty()) return;
    dimension.axis = axis_named(name);
    if (dimension.axis || dimension.name.empty()) dimension.name = name;
  };
  std::array<char, 1024> text{};
  if (H5DSget_label(dataset, index, text.data(), text.size() - 1) > 0) call_it(text.data());
  const std::optional<hdf5::Handle> coordinate = coordinate_of(dataset, index);
  if (!coordinate) return dimension;
  if (H5Iget_name(*coordinate, text.data(), text.size()) > 0) {
    const std::string path = text.data();
    call_it(path.substr(path.rfind('/') + 1));
  }
  call_it(attribute_word(*coordinate, "NAME"));
  if (!dimension.axis) dimension.axis = axis_named(attribute_word(*coordinate, "axis"));
  dimension.descends = runs_backwards(*coordinate, size);
  return dimension;
}

[[noreturn]] void refuse_shape(const std::vector<Dimension>& dimensions, const Index3& cells,
                               const std::string& more = "") {
  std::vector<std::string> sizes;
  sizes.reserve(dimensions.size());
  for (const Dimension& dimension : dimensions) {
    const std::string name = detail::printable(dimension.name.substr(0, 40));
    sizes.push_back(fmt::format("{}{}", detail::prefix(name), dimension.size));
  }
  throw Error(fmt::format("it has shape [{}], and the grid needs [nz, ny, nx] = [{}, {}, {}]{}",
                          fmt::join(sizes, ", "), cells[2], cells[1], cells[0], more));
}

}  // namespace

DimensionAxes match_axes(hid_t dataset, const Index3& cells) {
  std::vector<Dimension> dimensions;
  for (const hsize_t size : hdf5::shape_of(dataset)) {
    dimensions.push_back(describe_dimension(dataset, dimensions.size(), size));
  }
  if (dimensions.empty()) refuse_shape(dimensions, cells);

  DimensionAxes axes(dimensions.size());
  std::vector<int> free_axes{2, 1, 0};
  std::vector<std::size_t> unplaced;
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    const Dimension& dimension = dimensions[i];
    if (!dimension.axis) {
      unplaced.push_back(i);
    } else if (*dimension.axis == time_axis) {
      if (dimension.size != 1) refuse_shape(dimensions, cells, "; save a single time");
    } else if (std::erase(free_axes, *dimension.axis) == 1) {
      axes[i] = dimension.axis;
    } else {
      refuse_shape(dimensions, cells, "; two of its dimensions name the same axis");
    }
  }

  // A nameless 1 is extra only at the front: [n, n, 1] may as well be in x, y, z order.
  while (unplaced.size() > free_axes.size()) {
    const auto extra = std::ranges::find_if(unplaced, [&](std::size_t i) {
      return dimensions[i].size == 1 && (i == unplaced[0] || !dimensions[i].name.empty());
    });
    if (extra == unplaced.end()) refuse_shape(dimensions, cells);
    unplaced.erase(extra);
  }
  while (unplaced.size() < free_axes.size()) {
    const auto flat = std::ranges::find_if(free_axes, [&](int axis) { return cells[axis] == 1; });
    if (flat == free_axes.end()) refuse_shape(dimensions, cells);
    free_axes.erase(flat);
  }
  int guessed = 0;
  for (std::size_t i = 0; i < unplaced.size(); ++i) {
    axes[unplaced[i]] = free_axes[i];
    guessed += cells[free_axes[i]] > 1 ? 1 : 0;
  }

  std::vector<int> order;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (!axes[i]) continue;
    if (std::cmp_not_equal(dimensions[i].size, cells[*axes[i]])) refuse_shape(dimensions, cells);
    if (dimensions[i].size > 1) order.push_back(*axes[i]);
    if (dimensions[i].axis && dimensions[i].descends) {
      throw Error(fmt::format(
          "its coordinate {} descends, so the field would be mirrored; save it in rising order, "
          "as xarray's sortby gives it",
          detail::quote(dimensions[i].name)));
    }
  }
  if (guessed > 1 && !std::ranges::is_sorted(order, std::greater())) {
    refuse_shape(dimensions, cells, "; they are in another order, so name each one x, y or z");
  }
  return axes;
}

}  // namespace onepass::solver
