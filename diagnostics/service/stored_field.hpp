#pragma once
// One of the host's fields: what its views reach, and the checks that make them safe to read.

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
  /// Along each axis, whether the views of all ranks reach both faces of every cell, and whether
  /// those at the ends of the grid reach the outermost faces.
  std::array<bool, 3> has_all_faces{true, true, true};
  std::array<bool, 3> has_end_faces{true, true, true};

  /// Offsets here count from a cell's lower face. This much is the cells' own.
  [[nodiscard]] Extent own_faces() const;
  /// How many ghost cells an extent takes.
  [[nodiscard]] Index3 ghosts_in(const Extent& extent) const;
  /// These take a block's number and its box, in the host's indices.
  [[nodiscard]] Extent readable(std::size_t block, const Box& box) const;
  /// The view of a piece of a block, which counts from 0. Each cell has its lower face.
  [[nodiscard]] View view_of(std::size_t block, const Box& piece, const Index3& origin) const;
  /// Throws InputError unless the view fits the block, and has all that is read of it.
  void check(std::size_t block, const Box& box, const Extent& read, const Mesh& mesh,
             Memory memory) const;
};

}  // namespace onepass::detail
