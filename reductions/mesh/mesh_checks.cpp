// Makes a Mesh from what a host gives: fills in the defaults, and refuses what does not fit.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numbers>
#include <span>
#include <unordered_map>

#include "onepass/error.hpp"
#include "reductions/base/portable.hpp"
#include "reductions/base/text.hpp"
#include "reductions/mesh/mesh.hpp"

namespace onepass::detail {
namespace {

/// Every rank holds all the faces of a stretched axis.
constexpr std::int64_t most_stretched_cells = std::int64_t{1} << 28;

[[noreturn]] void refuse_along(int axis, const std::string& why) {
  throw InputError(fmt::format("along {}, {}", "xyz"[axis], why));
}

bool is_theta(Coordinates coordinates, int axis) {
  return coordinates == Coordinates::spherical && axis == 1;
}

/// The stencils ask for each point many times, and the host's function may be slow.
Stretching remembering(Stretching function) {
  return [function = std::move(function),
          known = std::make_shared<std::unordered_map<double, double>>()](double s) {
    const auto found = known->find(s);
    return found != known->end() ? found->second : known->emplace(s, function(s)).first->second;
  };
}

/// Whether points lie where `expected` puts them, but for the round-off of adding up widths. If
/// they are all floats, they probably come from a file of floats, and have that type's round-off.
bool lie_at(const std::vector<double>& points, const Mesh& mesh, int axis, const auto& expected) {
  const bool floats = std::ranges::all_of(points, [](double point) {
    return std::abs(point) < 0x1p127 && static_cast<float>(point) == point;
  });
  const double scale = std::max(std::abs(mesh.grid.lower[axis]), std::abs(mesh.grid.upper[axis]));
  const double relative =
      floats ? 2 * std::numeric_limits<float>::epsilon()
             : static_cast<double>(4 + points.size()) * std::numeric_limits<double>::epsilon();
  for (std::int64_t i = 0; i < std::ssize(points); ++i) {
    const double width = mesh.face(axis, i + 1) - mesh.face(axis, i);
    if (std::abs(points[i] - expected(i)) > std::min(relative * scale, 1e-3 * width)) return false;
  }
  return true;
}

}  // namespace

void validate_any_coordinates(Grid grid) {
  for (const int axis : {1, 2}) {
    if (grid.lower.given(axis) && grid.upper.given(axis)) continue;
    grid.lower[axis] = 0;
    grid.upper[axis] = 1;
  }
  validate(grid);
}

Mesh::Mesh(const Grid& of, Geometry with) : grid(of), geometry(std::move(with)) {
  for (int axis = 0; axis < 3; ++axis) {
    complete_axis(axis);
    check_axis(axis);
    check_range(axis);
    const auto equally = [&](std::int64_t i) {
      return grid.lower[axis] + static_cast<double>(i) * grid.spacing(axis);
    };
    const auto halfway = [&](std::int64_t i) {
      return 0.5 * face(axis, i) + 0.5 * face(axis, i + 1);
    };
    stretched_[axis] = has_finer_faces(axis) || !lie_at(geometry.faces[axis], *this, axis, equally);
    midway_[axis] =
        !has_finer_centres(axis) && lie_at(geometry.centres[axis], *this, axis, halfway);
    check_finer_levels(axis);
  }
  const bool plain =
      geometry.coordinates == Coordinates::cartesian && std::ranges::count(stretched_, true) == 0;
  if (!plain && !geometry.periodic && says_periodic()) {
    throw InputError("a grid that is stretched or not Cartesian must say which axes are periodic");
  }
  if (geometry.make_ghosts && (refined() || grid.partial)) {
    throw InputError("the service makes ghost cells only on a whole grid of one level");
  }
}

void Mesh::complete_axis(int axis) {
  const std::int64_t n = grid.cells[axis];
  const auto list = [&](Stretching& at, std::vector<double>& points, double offset) {
    if (!at) return;
    if (n > most_stretched_cells) refuse_along(axis, "the limit is 2^28 cells on a stretched axis");
    points.resize(offset == 0 ? n + 1 : n);
    for (std::size_t i = 0; i < points.size(); ++i)
      points[i] = at((static_cast<double>(i) + offset) / static_cast<double>(n));
    at = remembering(std::move(at));
  };
  list(geometry.face_at[axis], geometry.faces[axis], 0);
  list(geometry.centre_at[axis], geometry.centres[axis], 0.5);

  if (const std::vector<double>& faces = geometry.faces[axis]; !faces.empty()) {
    grid.lower.set(axis, faces.front());
    grid.upper.set(axis, faces.back());
  } else if (is_angle(geometry.coordinates, axis)) {
    if (!grid.lower.given(axis)) grid.lower.set(axis, 0);
    const bool theta = is_theta(geometry.coordinates, axis);
    if (!grid.upper.given(axis))
      grid.upper.set(axis, theta ? std::numbers::pi : grid.lower[axis] + 2 * std::numbers::pi);
  }
}

void Mesh::check_axis(int axis) const {
  const std::int64_t n = grid.cells[axis];
  const std::vector<double>& faces = geometry.faces[axis];
  const std::vector<double>& centres = geometry.centres[axis];
  if (!faces.empty() && std::ssize(faces) != n + 1)
    refuse_along(axis, fmt::format("{} cells need {} faces, not {}", n, n + 1, faces.size()));
  if (!centres.empty() && std::ssize(centres) != n)
    refuse_along(axis, fmt::format("{0} cells need {0} centres, not {1}", n, centres.size()));
  for (std::size_t i = 1; i < faces.size(); ++i) {
    if (std::isnormal(faces[i] - faces[i - 1]) && faces[i] > faces[i - 1]) continue;
    refuse_along(
        axis, fmt::format("the faces must be finite and rise, but face {} is {} and face {} is {}",
                          i - 1, faces[i - 1], i, faces[i]));
  }
  for (std::int64_t i = 0; i < std::ssize(centres); ++i) {
    if (centres[i] > face(axis, i) && centres[i] < face(axis, i + 1)) continue;
    refuse_along(axis, fmt::format("centre {} is {}, which is not between its faces, {} and {}", i,
                                   centres[i], face(axis, i), face(axis, i + 1)));
  }
  for (const Index3& ratio : geometry.refinement) {
    if (ratio[axis] < 1)
      refuse_along(axis, fmt::format("a refinement ratio must be at least 1, not {}", ratio[axis]));
  }
}

void Mesh::check_range(int axis) const {
  const double lower = grid.lower[axis];
  const double upper = grid.upper[axis];
  if (axis == 0 && curved(0) && lower < 0)
    refuse_along(0, fmt::format("the radius is negative: it starts at {}", lower));
  constexpr double slack = 1e-6;  // Hosts that keep pi in single precision miss it by 9e-8.
  const char* hint = "angles are in radians, so multiply degrees by pi/180";
  if (!is_angle(geometry.coordinates, axis)) return;
  const bool theta = is_theta(geometry.coordinates, axis);
  if (theta && (lower < -slack || upper > std::numbers::pi + slack)) {
    refuse_along(axis, fmt::format("theta must lie from 0 to pi, not from {} to {}; {}", lower,
                                   upper, hint));
  }
  if (!theta && upper - lower > 2 * (std::numbers::pi + slack)) {
    refuse_along(
        axis, fmt::format("phi may span at most 2 pi, not from {} to {}; {}", lower, upper, hint));
  }
}

void Mesh::check_finer_levels(int axis) const {
  if (!refined(axis) || geometry.equal_finer_faces) return;
  const auto require = [&](bool has, const char* points) {
    if (has) return;
    refuse_along(axis,
                 fmt::format("the grid has its own {0} and is refined, so it must say where the "
                             "finer levels' {0} lie: give them as a function of s, or as a "
                             "list for each level, or ask for finer_faces=\"equal\"",
                             points));
  };
  require(!stretched(axis) || has_finer_faces(axis), "faces");
  require(midway(axis) || has_finer_centres(axis), "centres");
  if (has_finer_faces(axis) && geometry.faces[axis].empty())
    refuse_along(axis, "the finer levels have faces, so level 0 needs them too");
  if (has_finer_centres(axis) && geometry.centres[axis].empty())
    refuse_along(axis, "the finer levels have centres, so level 0 needs them too");

  const auto& faces = geometry.finer_faces[axis];
  const auto& centres = geometry.finer_centres[axis];
  const int levels = static_cast<int>(std::max(faces.size(), centres.size()));
  for (int number = 1; number <= levels; ++number) {
    const std::int64_t ratio = level(number).ratio[axis];
    const std::int64_t n = grid.cells[axis] * ratio;
    const auto check_size = [&](const auto& lists, std::int64_t points, const char* noun) {
      if (std::ssize(lists) < number || std::ssize(lists[number - 1]) == points) return;
      refuse_along(axis, fmt::format("level {} has {} cells, which need {} {}, not {}", number, n,
                                     points, noun, lists[number - 1].size()));
    };
    check_size(faces, n + 1, "faces");
    check_size(centres, n, "centres");
    const std::int64_t coarser = level(number - 1).ratio[axis];
    for (std::int64_t i = 0; i <= n && number <= std::ssize(faces); i += ratio / coarser) {
      const double own = faces[number - 1][i];
      const double shared = face(axis, i / (ratio / coarser), coarser);
      if (std::abs(own - shared) <= 1e-3 * (face(axis, i + 1, ratio) - shared)) continue;
      refuse_along(axis, fmt::format("face {} of level {} is {}, but level {} has that face at {}",
                                     i, number, own, number - 1, shared));
    }
    for (std::int64_t i = 0; i < n; ++i) check_cell(axis, i, number, ratio);
  }
}

void Mesh::check_cell(int axis, std::int64_t index, int level, std::int64_t ratio) const {
  if (!has_finer_faces(axis) && !has_finer_centres(axis)) return;
  const double lower = face(axis, index, ratio);
  const double middle = centre(axis, index, ratio);
  const double upper = face(axis, index + 1, ratio);
  if (index < 0 || index >= grid.cells[axis] * ratio || (lower < middle && middle < upper)) return;
  refuse_along(axis,
               fmt::format("the faces must rise, with each centre between two, but cell {} of "
                           "level {} has its faces at {} and {}, and its centre at {}",
                           index, level, lower, upper, middle));
}

std::string Mesh::summary() const {
  const auto digest = [](const auto& list, Bits seed = 0) {
    return hash_of(
        hash_of({reinterpret_cast<const char*>(list.data()), std::span(list).size_bytes()}), seed);
  };
  std::string text =
      fmt::format("coordinates {}, volume {}, mask {}\nmake_ghosts {}\nrefinement {:x}\n",
                  static_cast<int>(geometry.coordinates),
                  quote(geometry.volume) + std::to_string(digest(geometry.volume)),
                  quote(geometry.mask) + std::to_string(digest(geometry.mask)),
                  geometry.make_ghosts, digest(geometry.refinement));
  for (int axis = 0; axis < 3; ++axis) {
    Bits faces = digest(geometry.faces[axis], has_finer_faces(axis) ? 1 : 0);
    Bits centres = digest(geometry.centres[axis], has_finer_centres(axis) ? 1 : 0);
    for (const auto& list : geometry.finer_faces[axis]) faces = digest(list, faces);
    for (const auto& list : geometry.finer_centres[axis]) centres = digest(list, centres);
    text += fmt::format("{} {}, faces {:x}, centres {:x}\n", "xyz"[axis],
                        !says_periodic() ? "not said to be periodic"
                        : periodic(axis) ? "periodic"
                                         : "walled",
                        faces, centres);
  }
  return text;
}

}  // namespace onepass::detail
