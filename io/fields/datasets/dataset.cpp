#include "io/fields/datasets/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "io/fields/datasets/objects.hpp"
#include "io/fields/datasets/times.hpp"
#include "io/fields/field_file.hpp"
#include "io/fields/saved_fields.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {
namespace {

std::vector<double> read_stored(hid_t data, const hdf5::Shape& first, const hdf5::Shape& count,
                                std::size_t size) {
  if (H5Tget_class(hdf5::Handle(H5Dget_type(data))) == H5T_BITFIELD) {  // PyTables' booleans.
    std::vector<std::uint8_t> flags(size);
    hdf5::read(data, first, count, H5T_NATIVE_B8, flags.data());
    return {flags.begin(), flags.end()};
  }
  // If a dataset has no fill value, HDF5 skips the chunks that were never written.
  std::vector<double> values(size, std::numeric_limits<double>::quiet_NaN());
  hdf5::read(data, first, count, H5T_NATIVE_DOUBLE, values.data());
  return values;
}

/// The checksum of a checkpoint's field. In other files, that attribute may mean something else.
std::optional<std::int64_t> recorded_checksum(hid_t file, hid_t dataset) {
  if (!has_attribute(file, "clock.carry") || !has_attribute(dataset, "checksum")) return {};
  const hdf5::Value sum = hdf5::read_attributes(dataset)["checksum"];
  return std::holds_alternative<std::int64_t>(sum) ? std::get<std::int64_t>(sum) : 0;
}

/// Whether a dimension's name leaves it to its position to say which axis it is.
bool is_positional(const std::string& name) {
  static const std::set<std::string> names{"", "i", "j", "k", "ni", "nj", "nk", "theta", "phi"};
  return names.contains(lower_case(name)) || name.starts_with("dim_") ||
         name.starts_with("phony_dim_");
}

/// Reverses a dimension whose coordinate falls. Throws Error if it neither rises nor falls.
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

}  // namespace

Dataset::Dataset(std::string file, const std::string& name, const GridHints& hints,
                 const std::string& iteration)
    : file_(std::move(file)), path_(name) {
  guard([&] {
    const hdf5::Handle opened = open_any_file(file_);
    path_ = find_saved(opened, name, iteration);
    data_ = open_whole_dataset(opened, path_);
    packing_ = Packing(data_);
    checksum_ = recorded_checksum(opened, data_);
    dimensions_ = describe_dimensions(data_);
    find_unlabelled_time(hints);
    match_axes(hints.cells);
    for (int axis = 0; axis < 3; ++axis) {
      if (!has(axis)) continue;
      Dimension& dimension = dimensions_[*axes_[axis]];
      if (dimension.points.empty() && !hints.bounded[axis]) find_unattached_coordinate(axis);
      if (dimension.size > 1 && !dimension.unused_coordinate.empty() && !hints.bounded[axis]) {
        throw Error(fmt::format(
            "its coordinate {} is not the one list of positions along a known axis; keep one such "
            "list for each dimension, with the attribute 'axis', or give grid.lower and "
            "grid.upper to do without it",
            quote(dimension.unused_coordinate)));
      }
      make_rising(dimension);
    }
  });
}

void Dataset::guard(const std::function<void()>& work) const {
  try {
    const hdf5::Quiet quiet;
    work();
  } catch (const Error& error) {
    throw InputError(
        fmt::format("cannot read {} of '{}': {}", quote(path_), printable(file_), error.what()));
  }
}

void Dataset::refuse_shape(const std::optional<Index3>& needed, const std::string& more) const {
  std::vector<std::string> sizes;
  sizes.reserve(dimensions_.size());
  for (const Dimension& dimension : dimensions_) {
    const std::string name = printable(dimension.name.substr(0, 40));
    sizes.push_back(fmt::format("{}{}", prefix(name), dimension.size));
  }
  const std::string need = needed ? fmt::format(", and the grid needs [nz, ny, nx] = [{}]",
                                                fmt::join(needed->rbegin(), needed->rend(), ", "))
                                  : "";
  throw Error(fmt::format("it has shape [{}]{}{}", fmt::join(sizes, ", "), need, more));
}

/// Decides which dimension runs along which axis. Dimensions that the file does not identify are
/// taken in z, y, x order. A dataset with fewer than three lacks the axes on which the grid has one
/// cell. If `cells` is unknown, it lacks z first, unless it is a vertical section.
void Dataset::match_axes(const std::optional<Index3>& cells) {
  if (dimensions_.empty() || std::ranges::count(dimensions_, 0, &Dimension::size) > 0)
    refuse_shape(cells, "; a field needs an array of values");

  std::vector<int> free_axes{2, 1, 0};
  std::vector<std::size_t> unplaced;
  for (std::size_t i = 0; i < dimensions_.size(); ++i) {
    const std::optional<int> axis = dimensions_[i].axis;
    if (!axis) {
      unplaced.push_back(i);
      continue;
    }
    if (has(*axis) && dimensions_[i].size == 1) continue;
    if (along(*axis).size > 1)
      refuse_shape(cells,
                   "; two of its dimensions name the same axis, so save one entry of either");
    axes_[*axis] = i;
    std::erase(free_axes, *axis);
  }
  const bool some_identified = free_axes.size() < 3;

  // An unnamed dimension of size 1 is dropped only at the front: [n, n, 1] could be x, y, z.
  while (unplaced.size() > free_axes.size()) {
    const auto extra = std::ranges::find_if(unplaced, [&](std::size_t i) {
      return dimensions_[i].size == 1 && (i == unplaced[0] || !dimensions_[i].name.empty());
    });
    if (extra == unplaced.end())
      refuse_shape(cells, "; a field has only the dimensions x, y, z and time");
    unplaced.erase(extra);
  }
  // In a section such as (lev, lat), the other dimension is z, and x is the axis left out.
  const bool keeps_z = !unplaced.empty() && ((axes_[1] && unplaced[0] < *axes_[1]) ||
                                             is_vertical(dimensions_[unplaced[0]].name));
  while (unplaced.size() < free_axes.size()) {
    const auto flat =
        std::ranges::find_if(free_axes, [&](int axis) { return cells && (*cells)[axis] == 1; });
    free_axes.erase(flat != free_axes.end() ? flat : keeps_z ? flat - 1 : free_axes.begin());
  }
  int by_order = 0;
  for (std::size_t i = 0; i < unplaced.size(); ++i) {
    axes_[free_axes[i]] = unplaced[i];
    const Dimension& dimension = dimensions_[unplaced[i]];
    if (dimension.size == 1) continue;
    ++by_order;
    // Beside x and y, a dimension with a name of its own may as well count an ensemble's members.
    const bool in_doubt = free_axes[i] == 2 ? !is_vertical(dimension.name) : some_identified;
    if (in_doubt && !cells && !is_positional(dimension.name)) {
      refuse_shape({}, fmt::format(", and nothing says that {} is an axis or a time; if it is {}, "
                                   "name it so or give grid.cells, and otherwise save one entry "
                                   "of it in each file",
                                   quote(dimension.name), "xyz"[free_axes[i]]));
    }
  }

  std::vector<std::size_t> order;
  for (const int axis : {2, 1, 0}) {
    if (along(axis).size > 1) order.push_back(*axes_[axis]);
  }
  if (by_order > 1 && !std::ranges::is_sorted(order))
    refuse_shape(cells, "; they are in another order, so name each one x, y or z");
}

/// Takes an unlabelled first dimension for time, if the file has a list of that many times.
void Dataset::find_unlabelled_time(const GridHints& hints) {
  if (dimensions_.size() < 2 || std::ranges::count(dimensions_, time_axis, &Dimension::axis) > 0)
    return;
  Dimension& first = dimensions_[0];
  if (first.axis || !first.points.empty() || first.size == 1) return;
  const auto is_long = [](std::int64_t size) { return size > 1; };
  if (hints.cells && std::ranges::count_if(dimensions_, is_long, &Dimension::size) <=
                         std::ranges::count_if(*hints.cells, is_long)) {
    return;
  }
  if (find_time_variable(data_, first.size)) first.axis = time_axis;
}

/// Many programs write a dataset x beside their fields, and do not make it a dimension scale.
void Dataset::find_unattached_coordinate(int axis) {
  const std::string name(1, "xyz"[axis]);
  auto coordinate = find_dataset(data_, group_of(path_of(data_)) + name);
  if (!coordinate) coordinate = find_dataset(data_, "/" + name);
  if (!coordinate || hdf5::shape_of(*coordinate).size() != 1 || !is_coordinate(*coordinate)) return;
  Dimension& dimension = dimensions_[*axes_[axis]];
  // A dimension named xh, say, may be staggered, and then the dataset x is not its coordinate.
  if (dimension.axis && dimension.centring != Centring::named_centres) return;
  std::vector<double> values = read_coordinate(*coordinate);
  const std::int64_t more = std::ssize(values) - dimension.size;
  if (values.empty() || more == -1) return;  // The field lies on faces, and x on centres.
  if (more != 0 && more != 1) {
    refuse_shape({},
                 fmt::format(", but the file's '{}' has {} entries; label the dimensions x, y and "
                             "z, or give grid.lower and grid.upper if that is no coordinate",
                             name, values.size()));
  }
  if (dimension.name.empty()) dimension.name = name;
  dimension.unused_coordinate.clear();
  (more == 0 ? dimension.points : dimension.faces) = std::move(values);
}

const Dimension& Dataset::along(int axis) const {
  static const Dimension absent;
  return has(axis) ? dimensions_[*axes_[axis]] : absent;
}

Times Dataset::times() const {
  const Dimension& time = along(time_axis);
  return times_of(data_, file_, {time.size, time.points, time.units});
}

void Dataset::check_sizes(const Index3& needed) const {
  if (sizes() != needed) refuse_shape(needed);
}

std::vector<double> Dataset::read(const Box& box, std::int64_t time,
                                  std::optional<double> fill) const {
  if (box.size() == 0) return {};
  hdf5::Shape first(dimensions_.size(), 0);
  hdf5::Shape count(dimensions_.size(), 1);
  if (has(time_axis)) first[*axes_[time_axis]] = time;
  // The box's first cell is at `start` among the values that are read.
  Index3 stride{};
  std::int64_t start = 0;
  std::int64_t size = 1;
  for (std::size_t i = dimensions_.size(); i-- > 0;) {
    const auto axis = std::ranges::find(axes_, i) - axes_.begin();
    if (axis >= time_axis || dimensions_[i].size == 1) continue;
    const bool reversed = dimensions_[i].reversed;
    first[i] = reversed ? dimensions_[i].size - box.first[axis] - box.cells[axis] : box.first[axis];
    count[i] = box.cells[axis];
    stride[axis] = reversed ? -size : size;
    start += reversed ? (box.cells[axis] - 1) * size : 0;
    size *= box.cells[axis];
  }

  std::vector<double> values;
  values.reserve(size);
  guard([&] {
    const std::vector<double> stored = read_stored(data_, first, count, size);
    for (std::int64_t k = 0; k < box.cells[2]; ++k) {
      for (std::int64_t j = 0; j < box.cells[1]; ++j) {
        for (std::int64_t i = 0; i < box.cells[0]; ++i) {
          const double value = stored[start + i * stride[0] + j * stride[1] + k * stride[2]];
          const char* mark = packing_.missing_mark(value);
          if (mark != nullptr && !fill) {
            throw Error(fmt::format(
                "cell ({}, {}, {}) has no data: it holds {} ({}){}", box.first[0] + i,
                box.first[1] + j, box.first[2] + k, mark, value,
                expects_missing() ? "" : ", though the dataset has no attribute '_FillValue'"));
          }
          values.push_back(mark == nullptr ? packing_.unpack(value) : *fill);
        }
      }
    }
  });
  return values;
}

void Dataset::verify(MPI_Comm comm, const Box& box, const std::vector<double>& values) const {
  if (!checksum_ || *checksum_ == field_checksum(comm, sizes(), box, values)) return;
  guard([] {
    throw Error(
        "it fails its checksum, so it is damaged; if it was changed on purpose, delete its "
        "attribute 'checksum'");
  });
}

}  // namespace onepass::detail::io
