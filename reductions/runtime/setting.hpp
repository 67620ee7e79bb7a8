#pragma once

#include <map>

#include "reductions/backends/interface/device.hpp"
#include "reductions/graph/node.hpp"
#include "reductions/runtime/hierarchy.hpp"

namespace onepass::detail {

/// What the steps of a plan over a grid are built for. A regrid needs a new plan.
struct Setting {
  using Transforms = std::map<std::pair<Backend, ModeAxes>, std::unique_ptr<Fourier>>;

  MPI_Comm comm;
  int rank;
  int ranks;
  const Mesh& mesh;
  Backend backend;
  const KnownBlocks& known;
  /// This rank's blocks, with the host's views.
  const Blocks& blocks;
  /// The transforms that earlier plans have made, by their axes. They depend on the grid alone.
  Transforms& transforms;
};

}  // namespace onepass::detail
