#include "io/fields/datasets/file_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "onepass/error.hpp"

namespace onepass::detail::io {
namespace {

using Points = std::vector<double>;

double magnitude_of(const Points& points) {
  return std::max(std::abs(points.front()), std::abs(points.back()));
}

/// How far round-off may have moved a point of the file, in a cell of this width. Points that are
/// all floats probably were computed as floats.
double round_off_of(const FileAxis& saved, double width) {
  const auto are_floats = [](const Points& points) {
    return !points.empty() && std::ranges::all_of(points, [](double point) {
      return std::abs(point) < 0x1p127 && static_cast<float>(point) == point;
    });
  };
  const Points& points = saved.faces.empty() ? saved.centres : saved.faces;
  const double relative =
      are_floats(saved.faces) || are_floats(saved.centres)
          ? 4 * std::numeric_limits<float>::epsilon()
          : static_cast<double>(4 + points.size()) * std::numeric_limits<double>::epsilon();
  return std::min(relative * magnitude_of(points), 0.01 * width);
}

bool equally_spaced(const Points& points, const FileAxis& saved) {
  const double spacing = (points.back() - points.front()) / static_cast<double>(points.size() - 1);
  const double slack = round_off_of(saved, spacing);
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (std::abs(points[i] - (points[0] + static_cast<double>(i) * spacing)) > slack) return false;
  }
  return true;
}

/// A file and an input agree on a position to about five digits, as 6.2832 does with 2 pi.
bool same_position(double a, double b, double magnitude, double width) {
  return std::abs(a - b) <= std::min(1e-5 * magnitude, 0.05 * width);
}

/// Puts faces midway between two or more centres, and half a spacing beyond the outermost ones.
Points faces_around(const Points& centres, bool stretched) {
  const std::size_t n = centres.size();
  const double spacing = (centres.back() - centres.front()) / static_cast<double>(n - 1);
  Points faces{centres[0] - 0.5 * (stretched ? centres[1] - centres[0] : spacing)};
  for (std::size_t i = 1; i < n; ++i) faces.push_back(0.5 * (centres[i - 1] + centres[i]));
  faces.push_back(centres.back() + 0.5 * (stretched ? centres.back() - centres[n - 2] : spacing));
  return faces;
}

/// Checks that point i lies on the centre of cell i or, with `first_face`, on face first_face + i.
void check_points(const Mesh& mesh, int axis, const Points& points, std::optional<int> first_face) {
  const double magnitude =
      std::max(std::abs(mesh.grid.lower[axis]), std::abs(mesh.grid.upper[axis]));
  for (std::int64_t i = 0; i < std::ssize(points); ++i) {
    const std::int64_t index = i + first_face.value_or(0);
    const double expected = first_face ? mesh.exact_face(axis, index) : mesh.centre(axis, index);
    const double width = mesh.width(axis, std::min(index, mesh.grid.cells[axis] - 1));
    if (same_position(points[i], expected, magnitude, width)) continue;
    throw Error(fmt::format("along {}, it has {} {} at {:.9g}, and the grid has it at {:.9g}",
                            axis_names[axis], first_face ? "face" : "centre", index, points[i],
                            expected));
  }
}

void check_cells(const Mesh& mesh, int axis, const Points& faces, const Points& centres) {
  check_points(mesh, axis, faces, 0);
  if (centres.size() != 1 || !faces.empty()) {
    check_points(mesh, axis, centres, std::nullopt);
  } else if (centres[0] < mesh.grid.lower[axis] || centres[0] > mesh.grid.upper[axis]) {
    throw Error(fmt::format("it lies at {} = {:.9g}, and the grid spans {:.9g} to {:.9g}",
                            axis_names[axis], centres[0], mesh.grid.lower[axis],
                            mesh.grid.upper[axis]));
  }
}

}  // namespace

void adopt_faces(const FileAxis& saved, int axis, Grid& grid, Geometry& geometry) {
  Corner& lower = grid.lower;
  Corner& upper = grid.upper;
  const Points& centres = saved.centres;
  Points faces = saved.faces;
  bool stretched = false;
  if (!faces.empty()) {
    stretched = saved.had_faces.value_or(false) || !equally_spaced(faces, saved);
  } else if (centres.size() > 1) {
    stretched = !equally_spaced(centres, saved);
    faces = faces_around(centres, stretched);
    // Uneven centres do not tell where the domain ends, so the input may, within a cell's width.
    const auto take_end = [&](const Corner& bound, double& face, double centre) {
      if (stretched && bound.given(axis) &&
          std::abs(bound[axis] - face) <= 1.001 * std::abs(centre - face)) {
        face = bound[axis];
      }
    };
    take_end(lower, faces.front(), centres.front());
    take_end(upper, faces.back(), centres.back());
  } else if (centres.size() == 1 && !is_angle(geometry.coordinates, axis) && !lower.given(axis) &&
             !upper.given(axis)) {
    faces = {centres[0] - 0.5, centres[0] + 0.5};
  } else {
    return;
  }
  // A radius that starts at 0 must not start just below it.
  if (!saved.had_faces && std::abs(faces[0]) <= round_off_of(saved, faces[1] - faces[0]))
    faces[0] = 0;
  const auto take_bound = [&](Corner& bound, double face, double neighbour) {
    if (bound.given(axis) &&
        !same_position(bound[axis], face, magnitude_of(faces), std::abs(neighbour - face))) {
      throw Error(fmt::format("along {}, it spans {:.9g} to {:.9g}, and grid.{} is {:.9g}",
                              axis_names[axis], faces.front(), faces.back(),
                              &bound == &lower ? "lower" : "upper", bound[axis]));
    }
    if (stretched || !bound.given(axis)) bound.set(axis, face);
  };
  take_bound(lower, faces.front(), faces[1]);
  take_bound(upper, faces.back(), faces[faces.size() - 2]);
  if (stretched) geometry.faces[axis] = std::move(faces);
}

Points centres_to_adopt(const FileAxis& saved, int axis, const Mesh& mesh) {
  Points centres = saved.centres;
  if (centres.size() == 1 && saved.faces.empty()) return {};
  bool midway = true;
  for (std::int64_t i = 0; i < std::ssize(centres); ++i) {
    // The input's bounds may differ a little from the file's, and move all centres with them.
    const double middle =
        saved.faces.empty() ? mesh.centre(axis, i) : 0.5 * (saved.faces[i] + saved.faces[i + 1]);
    if (std::abs(centres[i] - middle) > round_off_of(saved, mesh.width(axis, i))) midway = false;
    // A point may lie on its cell's face, as one at a pole does, but a centre must be inside.
    const double low = mesh.exact_face(axis, i);
    const double high = mesh.exact_face(axis, i + 1);
    centres[i] =
        std::min(std::max(centres[i], std::nextafter(low, high)), std::nextafter(high, low));
  }
  if (saved.faces.empty() && mesh.geometry.faces[axis].empty()) midway = true;
  return midway && !saved.had_centres.value_or(false) ? Points() : centres;
}

void check_agreement(const Mesh& mesh, const FileGrid& saved) {
  if (saved.coordinates && saved.coordinates != mesh.geometry.coordinates) {
    throw Error(fmt::format("its coordinates are {}, and the grid's are {}",
                            coordinate_names[static_cast<int>(*saved.coordinates)],
                            coordinate_names[static_cast<int>(mesh.geometry.coordinates)]));
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (saved.periodic && mesh.geometry.periodic && mesh.grid.cells[axis] > 1 &&
        (*saved.periodic)[axis] != mesh.periodic(axis)) {
      throw Error(fmt::format("along {}, it is {}periodic, and the grid is{}", axis_names[axis],
                              mesh.periodic(axis) ? "not " : "",
                              mesh.periodic(axis) ? "" : " not"));
    }
    check_cells(mesh, axis, saved.axes[axis].faces, saved.axes[axis].centres);
  }
}

void check_agreement(const Mesh& mesh, const Dataset& dataset, const Placement& placement) {
  Index3 sizes = mesh.grid.cells;
  for (int axis = 0; axis < 3; ++axis)
    sizes[axis] = placement.repeated[axis] ? 1 : sizes[axis] + placement.extra[axis];
  dataset.check_sizes(sizes);
  for (int axis = 0; axis < 3; ++axis) {
    if (placement.repeated[axis]) continue;
    const Dimension& dimension = dataset.along(axis);
    const Place place = placement.location[axis];
    if (place != Place::centre) {
      check_points(mesh, axis, dimension.points, place == Place::upper_face ? 1 : 0);
      continue;
    }
    try {
      check_cells(mesh, axis, dimension.faces, dimension.points);
    } catch (const Error& error) {
      throw Error(fmt::format(
          "{}; all fields must share one grid, and the coordinate of those on faces may need the "
          "attribute 'c_grid_axis_shift' to say so",
          error.what()));
    }
  }
}

}  // namespace onepass::detail::io
