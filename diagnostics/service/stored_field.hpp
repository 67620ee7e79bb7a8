#pragma once
// One of the host's fields: what its views reach, and the checks that make them safe to read.

#include <optional>
#include <string>
#include <vector>

#include "reductions/mesh/mesh.hpp"

namespace onepass::detail {

struct StoredField {
  std::string name;
  Location location{};
  std::vector<View> views = {};
  Type type = Type::float64;
  Extent required = {};
  std::optional<Extent> interpolated = {};  ///< The part of that which the rows of sets need.
  bool is_checked = false;  ///< Whether the engine has these views, for the present blocks.
  /// Along each axis, whether the views of all ranks reach both faces of every cell, and whether
  /// those at the ends of the grid reach the outermost faces.
  std::array<bool, 3> has_all_faces{true, true, true};
  std::array<bool, 3> has_end_faces{true, true, true};

  /// The extent that a cell's own faces take. All offsets here count from a cell's lower face.
  [[nodiscard]] Extent own_faces() const;
  /// How many ghost cells an extent takes.
  [[nodiscard]] Index3 ghosts_in(const Extent& extent) const;
  /// A block's view, repeated along each axis where it has only one cell for the block's several.
  /// The block's box is in the host's indices.
  [[nodiscard]] View repeated(std::size_t block, const Box& box) const;
  /// How far a block's view can be read beyond that box.
  [[nodiscard]] Extent readable(std::size_t block, const Box& box) const;
  /// The view of a piece of a block, whose box counts from 0. In it, each cell holds its lower
  /// face.
  [[nodiscard]] View view_of(std::size_t block, const Box& box, const Box& piece,
                             const Index3& origin) const;
  /// Throws InputError unless the view fits the block, and has all that is read of it.
  void check(std::size_t block, const Box& box, const Extent& read, const Mesh& mesh,
             Memory memory) const;
};

}  // namespace onepass::detail
