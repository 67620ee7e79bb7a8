#include "tests/grids/host.hpp"

#include <algorithm>
#include <cmath>

namespace onepass::test {

Stretching crowding(double lower, double upper) {
  return [=](double s) {
    return lower + (upper - lower) * (1 + std::tanh(1.5 * (2 * s - 1)) / std::tanh(1.5)) / 2;
  };
}

Values crowded(std::int64_t n, double lower, double upper) {
  Values faces;
  for (std::int64_t i = 0; i <= n; ++i)
    faces.push_back(crowding(lower, upper)(static_cast<double>(i) / static_cast<double>(n)));
  return faces;
}

Host::Host(const Options& options, const Grid& grid, const Geometry& geometry, const Index3& cuts,
           MPI_Comm comm)
    : scene(options, grid, cuts, comm),
      grid_(grid),
      geometry_(geometry),
      own_levels_(scene.boxes.size()),
      all_boxes_{{grid.origin, grid.cells}},
      all_levels_{0} {
  service.set_geometry(geometry);
}

void Host::set_hierarchy(const std::vector<Box>& boxes, const std::vector<int>& levels) {
  int own = 0;
  int size = 0;
  MPI_Comm_rank(service.communicator(), &own);
  MPI_Comm_size(service.communicator(), &size);
  all_boxes_ = boxes;
  all_levels_ = levels;
  scene.boxes.clear();
  own_levels_.clear();
  for (std::size_t i = own; i < boxes.size(); i += size) {
    scene.boxes.push_back(boxes[i]);
    own_levels_.push_back(levels[i]);
  }
  service.set_blocks(scene.boxes, own_levels_);
}

std::vector<View> Host::store(const Field& field, const Location& location, int ghosts,
                              bool both_faces) {
  const std::vector<Box> boxes = scene.boxes;
  std::vector<View> views;
  for (std::size_t block = 0; block < boxes.size(); ++block) {
    Box box = boxes[block];
    for (int axis = 0; axis < 3 && ghosts == 0 && both_faces; ++axis) {
      box.cells[axis] += location[axis] == Place::centre ? 0 : 1;
      box.first[axis] -= location[axis] == Place::upper_face ? 1 : 0;
    }
    const auto at_index = [&](const Index3& cell) {
      Point3 point{};
      for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t i =
            cell[axis] - grid_.origin[axis] + (location[axis] == Place::upper_face ? 1 : 0);
        point[axis] = location[axis] == Place::centre ? centre(axis, i, own_levels_[block])
                                                      : face(axis, i, own_levels_[block]);
      }
      return field(point);
    };
    scene.boxes = {box};
    const Order order = block % 3 == 2 ? Order::z_fastest : Order::x_fastest;
    views.push_back(
        scene.store(at_index, {.order = order, .ghosts = ghosts, .fill_ghosts = true})[0]);
  }
  scene.boxes = boxes;
  return views;
}

void Host::add(const std::string& name, const Field& field, const Location& location, int ghosts,
               bool both_faces) {
  service.add_field(name, store(field, location, ghosts, both_faces), location);
}

Index3 Host::ratio(int level) const {
  Index3 total{1, 1, 1};
  for (int l = 0; l < level; ++l) {
    const Index3& step =
        geometry_.refinement[std::min<std::size_t>(l, geometry_.refinement.size() - 1)];
    for (int axis = 0; axis < 3; ++axis) total[axis] *= step[axis];
  }
  return total;
}

double Host::face(int axis, std::int64_t index, int level) const {
  const std::int64_t fine = ratio(level)[axis];
  const std::int64_t n = grid_.cells[axis] * fine;
  const Values& faces = geometry_.faces[axis];
  const auto at = [&](std::int64_t i) { return face(axis, i, level); };
  if (faces.empty()) return grid_.lower[axis] + grid_.spacing(axis) * index / fine;
  const bool periodic = (*geometry_.periodic)[axis];
  if (index < 0) return periodic ? at(index + n) - (at(n) - at(0)) : 2 * at(0) - at(-index);
  if (index > n) return periodic ? at(index - n) + (at(n) - at(0)) : 2 * at(n) - at(2 * n - index);
  if (geometry_.face_at[axis]) return geometry_.face_at[axis](1.0 * index / n);
  const std::int64_t coarse = std::min(index / fine, grid_.cells[axis] - 1);
  return std::lerp(faces[coarse], faces[coarse + 1], 1.0 * (index - coarse * fine) / fine);
}

double Host::centre(int axis, std::int64_t index, int level) const {
  const Values& centres = geometry_.centres[axis];
  if (centres.empty() || ratio(level)[axis] > 1)
    return (face(axis, index, level) + face(axis, index + 1, level)) / 2;
  const std::int64_t n = grid_.cells[axis];
  const double lower = face(axis, 0);
  const double upper = face(axis, n);
  const bool periodic = !geometry_.periodic || (*geometry_.periodic)[axis];
  if (index < 0)
    return periodic ? centre(axis, index + n) - (upper - lower)
                    : 2 * lower - centre(axis, -1 - index);
  if (index < n) return centres[index];
  return periodic ? centre(axis, index - n) + (upper - lower)
                  : 2 * upper - centre(axis, 2 * n - 1 - index);
}

std::vector<Cell> Host::cells() const {
  const auto is_covered = [&](const Cell& cell) {
    for (std::size_t b = 0; b < all_boxes_.size(); ++b) {
      bool inside = all_levels_[b] > cell.level;
      for (int axis = 0; axis < 3 && inside; ++axis) {
        const std::int64_t first = all_boxes_[b].first[axis] - grid_.origin[axis];
        inside = cell.centre[axis] >= face(axis, first, all_levels_[b]) &&
                 cell.centre[axis] < face(axis, first + all_boxes_[b].cells[axis], all_levels_[b]);
      }
      if (inside) return true;
    }
    return false;
  };
  std::vector<Cell> found;
  for (std::size_t b = 0; b < all_boxes_.size(); ++b) {
    tabulate({.cells = all_boxes_[b].cells, .origin = all_boxes_[b].first},
             [&](const Index3& index) {
               Cell cell{.level = all_levels_[b], .volume = 1};
               for (int axis = 0; axis < 3; ++axis) {
                 const std::int64_t i = cell.index[axis] = index[axis] - grid_.origin[axis];
                 const double low = cell.lower[axis] = face(axis, i, cell.level);
                 const double high = cell.upper[axis] = face(axis, i + 1, cell.level);
                 cell.centre[axis] = centre(axis, i, cell.level);
                 const int power = axis == 0 ? 1 + static_cast<int>(geometry_.coordinates) : 1;
                 const bool polar = axis == 1 && geometry_.coordinates == Coordinates::spherical;
                 cell.volume *= polar ? std::cos(low) - std::cos(high)
                                      : (std::pow(high, power) - std::pow(low, power)) / power;
               }
               if (!is_covered(cell)) found.push_back(cell);
               return 0.0;
             });
  }
  std::ranges::sort(found, {}, [](const Cell& cell) {
    return std::tuple(cell.level, cell.index[2], cell.index[1], cell.index[0]);
  });
  return found;
}

}  // namespace onepass::test
