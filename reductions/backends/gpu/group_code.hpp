#pragma once

#include "reductions/backends/gpu/cell_code.hpp"
#include "reductions/backends/gpu/tile_shape.hpp"

namespace onepass::detail {

/// The generated code of one group. `body` holds the members of the struct that kernel/run.cuh
/// runs.
struct GroupCode {
  std::string body;
  Bindings bindings;
  int shared_bytes = 0;
  std::optional<TileShape> tile;
  int batch = 1;         ///< How many cells a thread takes at once.
  bool is_slab = false;  ///< Whether it lies along a wall.
  double cost = 1;       ///< Of a unit of work, relative to other groups.
};

const char* type_name(Accumulator kind);

/// Neighbours are read from a tile where that fits in `shared_limit` bytes.
GroupCode write_group(KernelContext& context, const Group& group, int shared_limit);

}  // namespace onepass::detail
