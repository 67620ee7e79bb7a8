#pragma once
// Which values fill the ghost cells of each block. A periodic axis wraps around, as often as it
// must. Nothing is put beyond a wall.

#include "reductions/runtime/exchange.hpp"
#include "reductions/runtime/setting.hpp"

namespace onepass::detail {

/// A field that is to have ghost cells. In its views, each cell has its lower face.
struct GhostField {
  int index = 0;
  Type type = Type::float64;
  Extent extent;  ///< How far it is read around each block, the cells' upper faces included.
  Location location{};
  /// Along each axis on whose faces it lies: whether every block has both faces of all its cells,
  /// and whether the blocks at the ends of the grid have the outermost faces.
  std::array<bool, 3> has_all_faces{};
  std::array<bool, 3> has_end_faces{};
  bool is_kept = false;  ///< A pass of the plan may write it, so it cannot be copied at the start.
};

/// The cells of the grid that are in a box or within `width` of it, also across periodic edges.
std::vector<Box> surroundings(const Mesh& mesh, const Box& box, const Index3& width);

/// The transfers from or to `rank` that fill the fields' ghost cells, edges and corners too. `near`
/// has that rank's blocks and all in their surroundings, in order of rank and position. With
/// `into_copies`, each block's own values are transferred as well.
std::vector<Transfer> ghost_transfers(const Mesh& mesh, const std::vector<OwnedBlock>& near,
                                      int rank, std::span<const GhostField> fields,
                                      bool into_copies);

/// Returns a domain in which the host's fields, which have no ghost cells, can be read as far as
/// `fields` says. Along an axis that no block's edge cuts, loads wrap around. A field that is read
/// across any other axis is copied into blocks with room around them, by a step that this adds.
Domain& add_ghost_cells(Plan& plan, const Setting& setting, Domain& cells,
                        std::vector<GhostField> fields);
/// Only the copies, for a domain whose loads already wrap where they can.
Domain& copy_with_ghost_cells(Plan& plan, const Setting& setting, Domain& cells,
                              std::vector<GhostField> fields);

}  // namespace onepass::detail
