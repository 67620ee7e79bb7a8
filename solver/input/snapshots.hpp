#pragma once

#include <string>
#include <vector>

#include "io/fields/snapshots/writer.hpp"
#include "solver/input/cell_value.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

/// One item of the input's `snapshots`.
struct SnapshotSettings : io::SnapshotOutput {
  std::vector<CellValue> fields;
};

/// Collective. Reads `snapshots`, whose names must not collide with `others`: all the other files
/// that the input reads or writes. Throws InputError.
std::vector<SnapshotSettings> read_snapshots(MPI_Comm comm, const Problem& problem,
                                             std::vector<std::string> others);

}  // namespace onepass::solver
