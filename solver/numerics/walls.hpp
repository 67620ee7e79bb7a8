#pragma once
// A halo wraps round every axis, but the cells beyond a wall have weight 0. A model adds what
// passes through the wall in a sweep of its own, over the cells that touch it.

#include <string>
#include <vector>

#include "onepass/input.hpp"
#include "solver/numerics/block.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

struct Wall {
  int axis;
  bool upper;
  std::int64_t plane;  ///< The index of the cells that touch it.
  double width;        ///< Of those cells.
  double distance;     ///< From their centres.

  /// Such as y_lower.
  [[nodiscard]] std::string name() const;
  /// What `boundaries` gives for a key here, if anything.
  [[nodiscard]] Entry given(const Entry& root, const std::string& key) const;
  /// Those cells of a block's region that touch it.
  [[nodiscard]] Box cells_in(const Block& block, Box region) const;
  /// An expression for the mean slope of a field that has `value` here, going away from the wall.
  [[nodiscard]] std::string mean_slope(const std::string& field, double value) const;
};

/// All walls of the mesh. Throws InputError unless `boundaries` has only their axes, and these
/// keys.
std::vector<Wall> read_walls(const Entry& root, const Mesh& mesh,
                             const std::vector<std::string>& keys);

}  // namespace onepass::solver
