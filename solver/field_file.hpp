#pragma once
// Fields as HDF5 datasets of shape [nz, ny, nx]. Errors give the cause; callers add the names.

#include <mpi.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "onepass/grid.hpp"

namespace onepass::solver {

/// Reads a box of one of our own datasets as it is stored, x fastest. An empty box only checks it.
/// Those of other programs need a Dataset.
std::vector<double> read_field(const std::string& file, const std::string& dataset,
                               const Grid& grid, const Box& box);

/// The number, ix + nx (iy + ny iz), of the cell at a position in a box's dense values.
std::int64_t cell_number(const Grid& grid, const Box& box, std::int64_t position);

/// The finaliser of SplitMix64.
std::uint64_t mix(std::uint64_t x);
/// Collective. A sum over cells, so that it does not depend on the decomposition.
std::int64_t field_checksum(MPI_Comm comm, const Grid& grid, const Box& box,
                            std::span<const double> values);

/// Collective. The lowest-numbered cell of any rank whose value is not finite, as "(ix, iy, iz)".
std::optional<std::string> first_not_finite(MPI_Comm comm, const Grid& grid, const Box& box,
                                            std::span<const double> values);

}  // namespace onepass::solver
