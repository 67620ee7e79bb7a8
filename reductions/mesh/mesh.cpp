#include "reductions/mesh/mesh.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/base/portable.hpp"

namespace onepass::detail {
namespace {

constexpr int metric_count = static_cast<int>(Metric::level) + 1;
/// The rows of metrics beyond each end of a block. A profile's ghost planes may lie max_reach cells
/// out, and a shift from there may reach as far again.
constexpr std::int64_t ghost_rows = 2 * max_reach + 1;

/// A ghost cell or face is the image of one inside the domain. This is the index of that one, and
/// the map from its coordinate to the ghost's.
struct Image {
  std::int64_t index;
  double offset;
  bool mirrored;

  [[nodiscard]] double of(double inside) const { return offset + (mirrored ? -inside : inside); }
};

/// `last` is the highest index inside: n for faces, and n - 1 for cells, on a level of n cells.
Image image_of(const Mesh& mesh, int axis, std::int64_t index, std::int64_t n, std::int64_t last) {
  if (index >= 0 && index <= last) return {index, 0, false};
  const double lower = mesh.grid.lower[axis];
  const double length = mesh.grid.upper[axis] - lower;
  const std::int64_t turns = floor_divide(index, n);
  if (mesh.periodic(axis) || turns % 2 == 0) {
    return {index - turns * n, static_cast<double>(turns) * length, false};
  }
  return {last - (index - turns * n), 2 * lower + static_cast<double>(turns + 1) * length, true};
}

/// The list of the finer level that has so many points. Mesh::level() has checked that there is
/// one.
const std::vector<double>& list_of(const std::vector<std::vector<double>>& levels,
                                   std::int64_t points) {
  return *std::ranges::find(levels, static_cast<std::size_t>(points), &std::vector<double>::size);
}

}  // namespace

bool Mesh::has_finer_faces(int axis) const {
  return refined(axis) && !geometry.equal_finer_faces &&
         (geometry.face_at[axis] || !geometry.finer_faces[axis].empty());
}

bool Mesh::has_finer_centres(int axis) const {
  return refined(axis) && !geometry.equal_finer_faces &&
         (geometry.centre_at[axis] || !geometry.finer_centres[axis].empty());
}

bool Mesh::refined(int axis) const {
  return std::ranges::any_of(geometry.refinement,
                             [&](const Index3& ratio) { return ratio[axis] > 1; });
}

bool Mesh::uniform(int axis) const { return !stretched(axis) && midway(axis) && !refined(axis); }

bool Mesh::curved(int axis) const {
  return axis == 0 ? geometry.coordinates != Coordinates::cartesian
                   : axis == 1 && geometry.coordinates == Coordinates::spherical;
}

double Mesh::face(int axis, std::int64_t index, std::int64_t ratio) const {
  const std::vector<double>& faces = geometry.faces[axis];
  if (faces.empty()) {
    return grid.lower[axis] +
           static_cast<double>(index) * (grid.spacing(axis) / static_cast<double>(ratio));
  }
  const std::int64_t coarse = floor_divide(index, ratio);
  if (index != coarse * ratio && has_finer_faces(axis)) {
    const std::int64_t n = grid.cells[axis] * ratio;
    const Image fine = image_of(*this, axis, index, n, n);
    const Stretching& at = geometry.face_at[axis];
    return fine.of(at ? at(static_cast<double>(fine.index) / static_cast<double>(n))
                      : list_of(geometry.finer_faces[axis], n + 1)[fine.index]);
  }
  const Image image = image_of(*this, axis, coarse, grid.cells[axis], grid.cells[axis]);
  const double lower = image.of(faces[image.index]);
  if (index == coarse * ratio) return lower;
  const double share = static_cast<double>(index - coarse * ratio) / static_cast<double>(ratio);
  return lower + share * (face(axis, coarse + 1) - lower);
}

double Mesh::centre(int axis, std::int64_t index, std::int64_t ratio) const {
  if (ratio == 1 ? !geometry.centres[axis].empty() : has_finer_centres(axis)) {
    const std::int64_t n = grid.cells[axis] * ratio;
    const Image image = image_of(*this, axis, index, n, n - 1);
    if (ratio == 1) return image.of(geometry.centres[axis][image.index]);
    const Stretching& at = geometry.centre_at[axis];
    return image.of(at ? at((static_cast<double>(image.index) + 0.5) / static_cast<double>(n))
                       : list_of(geometry.finer_centres[axis], n)[image.index]);
  }
  if (ratio == 1 && geometry.faces[axis].empty()) return grid.centre(axis, index);
  return 0.5 * face(axis, index, ratio) + 0.5 * face(axis, index + 1, ratio);
}

/// An axis's factor of a cell's volume, divided by the cell's width. These forms lose no digits in
/// a thin shell.
double Mesh::volume_factor(int axis, double lower, double upper) const {
  if (!curved(axis)) return 1;
  const double middle = 0.5 * lower + 0.5 * upper;
  const double half = 0.5 * (upper - lower);
  if (axis == 1) return std::abs(std::sin(middle) * std::sin(half) / half);
  return geometry.coordinates == Coordinates::cylindrical ? std::abs(middle)
                                                          : middle * middle + half * half / 3;
}

double Mesh::total_volume() const { return total_volume(0) * total_volume(1) * total_volume(2); }

double Mesh::total_volume(int axis) const {
  return (grid.upper[axis] - grid.lower[axis]) *
         volume_factor(axis, grid.lower[axis], grid.upper[axis]);
}

std::pair<std::int64_t, double> Mesh::locate(int axis, double coordinate) const {
  const double lower = grid.lower[axis];
  const double upper = grid.upper[axis];
  // A face given with round-off, such as 0.3 on a grid of tenths, is still that face.
  const double slack =
      4 * std::numeric_limits<double>::epsilon() * std::max(std::abs(lower), std::abs(upper));
  if (!(coordinate >= lower - slack && coordinate <= upper + slack)) {
    throw InputError(fmt::format("{}={} is outside the domain, which spans {} to {}", "xyz"[axis],
                                 coordinate, lower, upper));
  }
  const std::vector<double>& faces = geometry.faces[axis];
  const auto beyond =
      faces.empty() ? static_cast<std::int64_t>((coordinate - lower + slack) / grid.spacing(axis))
                    : std::ranges::upper_bound(faces, coordinate + slack) - faces.begin() - 1;
  return {std::clamp<std::int64_t>(beyond, 0, grid.cells[axis] - 1), coordinate + slack};
}

Level Mesh::level(int number) const {
  if (number < 0 || number > max_level || (number > 0 && !refined())) {
    throw InputError(
        refined()
            ? fmt::format("a block's level must be from 0 to {}, not {}", max_level, number)
            : fmt::format("a block has level {}, but the geometry declares no refinement", number));
  }
  Level made;
  Index3 cells = grid.cells;
  double numbered = 0;
  const auto size = [&] { return 1.0 * cells[0] * cells[1] * cells[2]; };
  for (std::size_t l = 0; l < static_cast<std::size_t>(number); ++l) {
    numbered += size();
    const Index3& ratio = geometry.refinement[std::min(l, geometry.refinement.size() - 1)];
    for (int axis = 0; axis < 3; ++axis) {
      if (1.0 * cells[axis] * ratio[axis] > 0x1p48) {
        throw InputError(
            fmt::format("level {} would have over 2^48 cells along {}", number, "xyz"[axis]));
      }
      cells[axis] *= ratio[axis];
      made.ratio[axis] *= ratio[axis];
      for (const auto* lists : {&geometry.finer_faces[axis], &geometry.finer_centres[axis]}) {
        if (lists->empty() || l < lists->size() || ratio[axis] == 1 || geometry.equal_finer_faces)
          continue;
        throw InputError(fmt::format("a block has level {}, but the {} along {} end at level {}",
                                     number,
                                     lists == &geometry.finer_faces[axis] ? "faces" : "centres",
                                     "xyz"[axis], lists -> size()));
      }
    }
  }
  if (numbered + size() > 0x1p53) return made;
  made.first_number = static_cast<std::int64_t>(numbered);
  made.number_strides = {1, cells[0], cells[0] * cells[1]};
  return made;
}

std::pair<int, Index3> Mesh::cell_numbered(std::int64_t number) const {
  for (int l = 0;; ++l) {
    const Level on = level(l);
    const auto [x, y, z] = on.number_strides;
    const std::int64_t own = number - on.first_number;
    if (own / z < grid.cells[2] * on.ratio[2]) return {l, {own % y / x, own % z / y, own / z}};
  }
}

double Mesh::metric(Metric which, int axis, std::int64_t index, int level,
                    const Index3& ratios) const {
  const std::int64_t ratio = ratios[axis];
  const auto at = [&](int offset) { return centre(axis, index + offset, ratio); };
  const std::int64_t plane = floor_divide(index, ratio);
  const double lower = face(axis, index, ratio);
  const double coarse_width =
      stretched(axis) ? face(axis, plane + 1) - face(axis, plane) : grid.spacing(axis);
  const double width = has_finer_faces(axis) ? face(axis, index + 1, ratio) - lower
                                             : coarse_width / static_cast<double>(ratio);
  const bool centred = midway(axis) || (ratio > 1 && !has_finer_centres(axis));
  const auto stencil = [&](bool second) {
    if (centred && !stretched(axis)) return second ? 0 : width;
    const Differences differences = central_differences(grid.order);
    double total = 0;
    for (int m = 1; m <= differences.radius; ++m) {
      total += second ? ((at(m) - at(0)) + (at(-m) - at(0))) * differences.second[m - 1]
                      : (at(m) - at(-m)) * differences.first[m - 1];
    }
    return total;
  };
  switch (which) {
    case Metric::centre:
      return at(0);
    case Metric::lower_face:
      return lower;
    case Metric::width:
      return width;
    case Metric::volume:
      return width * volume_factor(axis, lower, face(axis, index + 1, ratio));
    case Metric::even_volume: {
      const auto factor = [&](int a) {
        return even(a) ? grid.spacing(a) / static_cast<double>(ratios[a]) : 1;
      };
      return factor(0) * factor(1) * factor(2);
    }
    case Metric::inverse_slope:
      return 1 / stencil(false);
    case Metric::bend:
      return stencil(true) / stencil(false);
    case Metric::upper_share:
      return centred ? 0.5 : (at(0) - lower) / width;
    case Metric::plane:
      return static_cast<double>(plane);
    case Metric::ratio:
      return static_cast<double>(ratio);
    case Metric::level:
      break;
  }
  return level;
}

void Mesh::tabulate(Blocks& blocks, const std::vector<int>& levels) const {
  blocks.levels.clear();
  for (const int number : levels) blocks.levels.push_back(level(number));
  // Blocks of one level share the rows that they both need.
  std::vector<std::array<double, metric_count>> rows;
  for (int axis = 0; axis < 3; ++axis) {
    if (uniform(axis) && !curved(axis) && !(refined() && axis == level_axis())) continue;
    std::multimap<std::pair<int, std::int64_t>, std::size_t> in_order;
    for (std::size_t b = 0; b < levels.size(); ++b)
      in_order.insert({{levels[b], blocks.boxes[b].first[axis]}, b});
    std::pair<int, std::int64_t> next{-1, 0};
    for (const auto& [start, b] : in_order) {
      const auto [number, first] = start;
      next = std::max(next, {number, first - ghost_rows});
      blocks.levels[b].row_of_zero[axis] = std::ssize(rows) - next.second;
      for (; next.second < first + blocks.boxes[b].cells[axis] + ghost_rows; ++next.second) {
        check_cell(axis, next.second, number, blocks.levels[b].ratio[axis]);
        auto& row = rows.emplace_back();
        for (int m = 0; m < metric_count; ++m) {
          row[m] =
              metric(static_cast<Metric>(m), axis, next.second, number, blocks.levels[b].ratio);
        }
      }
    }
  }
  blocks.metric_rows = std::ssize(rows);
  blocks.metrics.resize(rows.size() * metric_count);
  for (std::size_t i = 0; i < blocks.metrics.size(); ++i)
    blocks.metrics[i] = rows[i % rows.size()][i / rows.size()];
}

}  // namespace onepass::detail
