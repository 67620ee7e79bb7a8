#pragma once
// Fields as onepass stores them: HDF5 datasets of shape [nz, ny, nx], with a checksum. Values in
// memory are dense, with x fastest. Errors give only the cause, and callers add the file's name.

#include <mpi.h>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/hdf5/hdf5.hpp"
#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "onepass/grid.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {

/// Runs `work`. If it throws, this throws a Failure that reads "cannot ACTION: cause".
template <class Failure = Error>
void explain_failure(const std::string& action, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    throw Failure("cannot " + action + ": " + error.what());
  }
}

/// Collective. The same on every rank, for work that may use HDF5. If it throws on any, all throw.
template <class Failure = Error>
void attempt(MPI_Comm comm, const std::string& action, const std::function<void()>& work) {
  together(comm, [&] {
    const hdf5::Quiet quiet;
    explain_failure<Failure>(action, work);
  });
}

/// Reorders x, y, z to HDF5's z, y, x.
inline hdf5::Shape in_file_order(const Index3& index) { return {index.rbegin(), index.rend()}; }

/// Reads a box of a field exactly as it is stored. To read another program's field, use a Dataset.
std::vector<double> read_field(hid_t file, const std::string& dataset, const Index3& cells,
                               const Box& box);

/// Scrambles the bits of a word, as the finaliser of SplitMix64 does.
std::uint64_t mix(std::uint64_t x);
/// One box's share of a field's checksum. The checksum is a sum over cells, modulo 2^64, so it does
/// not depend on how the grid is divided.
std::uint64_t checksum_of(const Index3& cells, const Box& box, std::span<const double> values);
/// The same for the values of a dataset from position `first` on.
std::uint64_t checksum_from(std::int64_t first, std::span<const double> values);
/// Collective. The checksum of a field of which each rank has one box.
std::int64_t field_checksum(MPI_Comm comm, const Index3& cells, const Box& box,
                            std::span<const double> values);

/// Gives a dataset the attribute `checksum`.
void write_checksum(hid_t dataset, std::uint64_t sum);
/// Throws Error, which calls the dataset `what`, unless that attribute has this value.
void expect_checksum(hid_t dataset, std::uint64_t sum, const std::string& what);

/// Text of any length, as a dataset of bytes with a checksum.
void write_text(hid_t parent, const std::string& name, const std::string& text);
std::string read_text(hid_t parent, const std::string& name);

hdf5::Handle create_group(hid_t parent, const std::string& name);

/// Collective. The first cell of the whole grid whose value is not finite, as "(ix, iy, iz)".
std::optional<std::string> first_not_finite(MPI_Comm comm, const Grid& grid, const Box& box,
                                            std::span<const double> values);

}  // namespace onepass::detail::io
