#include "io/fields/datasets/file_grid.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "io/fields/datasets/objects.hpp"
#include "io/fields/mesh_record.hpp"
#include "io/fields/saved_fields.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {
namespace {

using Datasets = std::map<std::string, Dataset>;

/// Whether a dataset is a coordinate or its bounds, and so no field.
bool describes_an_axis(const std::string& path, const Dataset& dataset) {
  const std::string name = lower_case(path.substr(path.rfind('/') + 1));
  static const std::set<std::string> plain{"x", "y", "z", "t", "time", "times"};
  return attribute_text(dataset.id(), "CLASS") == "DIMENSION_SCALE" ||
         (plain.contains(name) && is_coordinate(dataset.id())) || name.ends_with("_bnds") ||
         name.ends_with("_bounds");
}

/// Whether a[0] < b[0] < a[1] < b[1] and so on, to the end of both.
bool alternate(const std::vector<double>& a, const std::vector<double>& b) {
  if (a.size() != b.size() && a.size() != b.size() + 1) return false;
  for (std::size_t i = 0; i < b.size(); ++i) {
    if (a[i] >= b[i] || (i + 1 < a.size() && b[i] >= a[i + 1])) return false;
  }
  return true;
}

/// Whether one dimension runs over the faces of the cells whose centres another runs over.
bool lies_between(const Dimension& faces, const Dimension& centres) {
  const bool located = !faces.points.empty() && !centres.points.empty();
  if (faces.size == centres.size + 1) {
    // Some programs leave out the faces at both ends, so that the centres are the longer list.
    if (centres.centring < Centring::unknown && centres.centring < faces.centring) return false;
    return !located || alternate(faces.points, centres.points);
  }
  const auto certainty = [](const Dimension& of) {
    return std::pair(of.centring, !of.faces.empty());
  };
  return faces.size == centres.size && located && certainty(faces) < certainty(centres) &&
         (alternate(faces.points, centres.points) || alternate(centres.points, faces.points));
}

/// The dimensions of other datasets that run along the same axis as one of the field's.
std::vector<const Dimension*> parallel_to(const Dataset& field, int axis,
                                          const Datasets& datasets) {
  std::vector<const Dimension*> found;
  for (const auto& [path, other] : datasets) {
    if (!other.has(axis)) continue;
    // Unnamed axes can be matched only between fields of nearly the same shape.
    bool alike =
        !field.along(axis).axis && !other.along(axis).axis && !describes_an_axis(path, other);
    for (int a = 0; a < 3; ++a)
      alike &= other.has(a) == field.has(a) && std::abs(other.sizes()[a] - field.sizes()[a]) <= 1;
    if (alike || (field.along(axis).axis && other.along(axis).axis))
      found.push_back(&other.along(axis));
  }
  return found;
}

/// Completes a list of one face for each cell, by mirroring the outermost face in its cell's
/// centre.
std::vector<double> all_faces(std::vector<double> faces, const std::vector<double>& centres) {
  if (faces.size() != centres.size() || faces.empty()) return faces;
  if (faces.front() < centres.front()) {
    faces.push_back(2 * centres.back() - faces.back());
  } else {
    faces.insert(faces.begin(), 2 * centres.front() - faces.front());
  }
  return faces;
}

void describe_axis(const Dataset& field, int axis, const Datasets& datasets, const GridHints& hints,
                   FileGrid& grid) {
  if (!field.has(axis)) return;
  const Dimension& own = field.along(axis);
  const std::vector<const Dimension*> others = parallel_to(field, axis, datasets);
  // A shape alone is weaker evidence than an input that gives this many cells.
  const bool settled = hints.cells && (*hints.cells)[axis] == own.size && !own.axis;
  const Dimension* centres = &own;
  for (const Dimension* other : others) {
    if (!settled && centres == &own && lies_between(own, *other)) centres = other;
  }
  FileAxis& described = grid.axes[axis];
  described = {centres->faces, centres->points, centres->centring,
               centres->reversed || own.reversed};
  (*grid.cells)[axis] = centres->size;
  const Dimension* faces = centres == &own ? nullptr : &own;
  for (const Dimension* other : others) {
    if (other->size == centres->size)
      described.centring = std::max(described.centring, other->centring);
    if (!other->points.empty() && lies_between(*other, *centres) &&
        (faces == nullptr || other->size > faces->size)) {
      faces = other;
    }
  }
  if (described.faces.empty() && faces != nullptr)
    described.faces = all_faces(faces->points, centres->points);
}

}  // namespace

FileGrid saved_grid(const std::string& file, const std::vector<std::string>& wanted,
                    const GridHints& hints) {
  FileGrid grid{file};
  with_saved_file(file, [&](hid_t opened) {
    grid.iteration = iterations_of(opened)[0];
    Datasets datasets;
    std::int64_t largest = 0;
    const auto add = [&](const std::string& name, bool may_give_grid) {
      std::string path = find_saved(opened, name, grid.iteration);
      if (!path.starts_with('/')) path.insert(0, "/");
      try {
        const Dataset& dataset = datasets.try_emplace(path, file, path, hints).first->second;
        const std::int64_t size = Box{{}, dataset.sizes()}.size();
        if (!may_give_grid || size <= largest) return;
        if (wanted.empty() && describes_an_axis(path, dataset)) return;
        largest = size;
        grid.field = path;
      } catch (const InputError&) {
        return;  // If a diagnostic reads it, the fault is reported then.
      }
    };
    for (const std::string& name : wanted) add(name, true);
    for (const std::string& name : dataset_names(opened)) add(name, wanted.empty());
    if (grid.field.empty()) return;

    const std::string group = group_of(grid.field);
    for (const std::string& name : hdf5::names_in(*find_group(opened, group)))
      add(group + name, false);
    const Dataset& field = datasets.at(grid.field);
    grid.cells = Index3{1, 1, 1};
    for (int axis = 0; axis < 3; ++axis) describe_axis(field, axis, datasets, hints, grid);
    grid.has_latitudes = field.along(1).units.text.starts_with("degree");
    read_mesh_record(opened, grid);
  });
  return grid;
}

Placement place_on(const FileGrid& grid, const Dataset& dataset) {
  Placement placement;
  for (int axis = 0; axis < 3 && grid.cells; ++axis) {
    const Dimension& dimension = dataset.along(axis);
    const FileAxis& cells = grid.axes[axis];
    if (cells.reversed && dimension.size > 1 && dimension.points.empty() &&
        dimension.faces.empty()) {
      throw Error(fmt::format(
          "it has no coordinate along {}, where another dataset's falls; give it one, so that its "
          "direction is known",
          "xyz"[axis]));
    }
    if (dimension.size == (*grid.cells)[axis] + 1) {
      placement.location[axis] = Place::lower_face;
      placement.extra[axis] = 1;
      continue;
    }
    placement.repeated[axis] = dimension.size == 1 && (*grid.cells)[axis] > 1;
    if (dimension.size != (*grid.cells)[axis]) continue;
    const bool located =
        !dimension.points.empty() && !cells.faces.empty() && !cells.centres.empty();
    const auto is_at_face = [&](int face) {
      const double point = dimension.points[0];
      return located &&
             std::abs(point - cells.faces[face]) < 0.1 * std::abs(point - cells.centres[0]);
    };
    if (located && (is_at_face(0) || is_at_face(1))) {
      placement.location[axis] = is_at_face(0) ? Place::lower_face : Place::upper_face;
    } else if (dimension.axis && dimension.centring < cells.centring &&
               (dimension.points.empty() || dimension.centring == Centring::stated_faces)) {
      throw Error(fmt::format(
          "its dimension {} is staggered, and the file does not say on which faces it lies; give "
          "it and the dimension of the centres their positions as coordinates",
          quote(dimension.name)));
    }
  }
  return placement;
}

}  // namespace onepass::detail::io
