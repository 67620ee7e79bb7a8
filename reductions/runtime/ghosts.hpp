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
};

/// The transfers from or to `rank` that fill the fields' ghost cells, edges and corners too. `all`
/// has the blocks of every rank, in order of rank. With `into_copies`, each block's own values are
/// transferred as well.
std::vector<Transfer> ghost_transfers(const Mesh& mesh, const std::vector<OwnedBlock>& all,
                                      int rank, std::span<const GhostField> fields,
                                      bool into_copies);

/// Adds a step that copies fields of the host, which has no ghost cells, into blocks with room
/// around them, and fills that room. Returns the domain in which those copies stand for the host's
/// fields.
Domain& add_ghost_cells(Plan& plan, const Setting& setting, Domain& cells,
                        std::span<const GhostField> fields);

}  // namespace onepass::detail
