#pragma once
// A host with a geometry, and a serial account of where its cells lie that shares no code with the
// library.

#include "tests/support/scene.hpp"

namespace onepass::test {

constexpr std::array<bool, 3> all_walls{false, false, false};
constexpr std::array<bool, 3> all_periodic{true, true, true};

using Field = std::function<double(const Point3&)>;

/// Runs from `lower` to `upper`, slowly near both.
Stretching crowding(double lower, double upper);
/// n + 1 faces from `lower` to `upper`, crowded towards both ends.
Values crowded(std::int64_t n, double lower, double upper);

struct Cell {
  int level;
  Index3 index;
  Point3 lower, centre, upper;
  double volume;
};

class Host {
 public:
  Host(const Options& options, const Grid& grid, const Geometry& geometry,
       const Index3& cuts = {2, 2, 3}, MPI_Comm comm = MPI_COMM_WORLD);

  /// All ranks give all blocks, which are dealt out in turn.
  void set_hierarchy(const std::vector<Box>& boxes, const std::vector<int>& levels);

  /// Of the coordinates. Ghost cells are filled too. Without any, `both_faces` makes the views
  /// longer.
  std::vector<View> store(const Field& field, const Location& location = {}, int ghosts = 0,
                          bool both_faces = true);
  void add(const std::string& name, const Field& field, const Location& location = {},
           int ghosts = 0, bool both_faces = true);

  [[nodiscard]] Index3 ratio(int level) const;
  [[nodiscard]] double face(int axis, std::int64_t index, int level = 0) const;
  [[nodiscard]] double centre(int axis, std::int64_t index, int level = 0) const;
  /// Those that no finer block covers, by level and then by number.
  [[nodiscard]] std::vector<Cell> cells() const;

  Scene scene;
  Service& service = scene.service;

 private:
  Grid grid_;
  Geometry geometry_;
  std::vector<int> own_levels_;
  std::vector<Box> all_boxes_;
  std::vector<int> all_levels_;
};

}  // namespace onepass::test
