#pragma once

#include "reductions/cuda/cell_code.hpp"

namespace onepass::detail {

/// The inside of the struct that kernel/run.cuh runs for one group.
struct GroupCode {
  std::string body;
  Bindings bindings;
  int shared_bytes = 0;
  bool tiled = false;
  int batch = 1;    ///< How many cells a thread takes at once.
  double cost = 1;  ///< Of a cell, relative to other groups.
};

const char* type_name(Accumulator kind);

/// Neighbours are read from a tile where that fits in `shared_limit` bytes.
GroupCode write_group(KernelContext& context, const Group& group, int shared_limit);

}  // namespace onepass::detail
