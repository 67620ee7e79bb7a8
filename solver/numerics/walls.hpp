#pragma once
// The walls at the ends of a non-periodic axis. The stencils give the cells beyond a wall weight 0.
// A model adds the flux through the wall in a separate sweep, over the cells that touch it.

#include <string>
#include <vector>

#include "onepass/input.hpp"
#include "solver/numerics/block.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

struct Wall {
  int axis;
  int outward;         ///< 1 at an upper wall, and -1 at a lower one.
  std::int64_t plane;  ///< The index, along the axis, of the cells that touch the wall.
  double width;        ///< The width of those cells.
  double distance;     ///< From their centres to the wall.

  /// Such as y_lower.
  [[nodiscard]] std::string name() const;
  /// The value of a key of `boundaries` at this wall. It may be absent.
  [[nodiscard]] Entry given(const Entry& root, const std::string& key) const;
  /// The cells of a block's region that touch the wall.
  [[nodiscard]] Box cells_in(const Block& block, Box region) const;
  /// An expression for `coefficient` times the mean slope of a field, going away from the wall.
  /// The field has `value` on the wall.
  [[nodiscard]] std::string mean_flux(double coefficient, const std::string& field,
                                      double value) const;
};

/// A wall that the fluid sticks to.
struct NoSlipWall : Wall {
  double u[3] = {};  ///< The wall's velocity.
  bool isothermal = false;
  double enthalpy = 0;  ///< cp T, if the wall is isothermal.
};

/// All walls of the mesh. Throws InputError if `boundaries` names an axis without walls, or a key
/// that is not among `keys`.
std::vector<Wall> read_walls(const Entry& root, const Mesh& mesh,
                             const std::vector<std::string>& keys);

}  // namespace onepass::solver
