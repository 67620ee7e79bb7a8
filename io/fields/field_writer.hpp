#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/hdf5.hpp"
#include "reductions/runtime/hierarchy.hpp"

namespace onepass::detail::io {

/// Writes the fields of all ranks into one HDF5 file, which replaces its predecessor only once it
/// is complete and on disk. Rank 0 gathers and writes a slab of bounded size at a time, so no rank
/// copies a whole field. Every method is collective, and a failure on one rank throws on all.
class FieldWriter {
 public:
  /// `box` is this rank's share of the grid. `what` names the file in errors, which read "cannot
  /// write WHAT: cause".
  FieldWriter(MPI_Comm comm, const Index3& cells, const Box& box, std::string what);

  /// Creates a draft of the claimed file, if the disk has room for `bytes`, and calls `describe` on
  /// rank 0 to write all but the fields. Only rank 0 needs a claim.
  void create(Claim* claim, std::uint64_t bytes, const std::function<void(hid_t file)>& describe);

  /// What a field is to be in the file.
  struct Target {
    std::string path;
    bool single_precision = false;
    bool with_checksum = false;  ///< Adds the attribute `checksum`; see checksum_of().
    /// If given, it is saved as an attribute, and the file's axes become the field's dimension
    /// scales, from which xarray takes its coordinates.
    std::string expression = {};
  };

  /// Adds a dataset of shape [nz, ny, nx]. `view` holds doubles, in host or device memory. On a GPU
  /// it is read after the work that is queued on `stream`.
  void write(const Target& target, const View& view, void* stream);
  /// Puts the finished draft in the place of the claimed file.
  void publish();

  /// The room that one field takes in the file, with its header.
  [[nodiscard]] std::uint64_t field_bytes(bool single_precision) const;

 private:
  /// Runs `work` on every rank, or only on rank 0, and adds the file's name to any error.
  void on_all(const std::function<void()>& work);
  void on_root(const std::function<void()>& work);

  Communicator comm_;
  Index3 cells_;
  std::string what_;
  std::vector<OwnedBlock> blocks_;  ///< Rank 0 has every rank's, and the others their own.
  hdf5::Quiet quiet_;
  Claim* claim_ = nullptr;
  std::optional<Storage> storage_;
  hdf5::Handle file_;
};

/// Writes the cell centres as /x, /y and /z, and the faces as /x_faces and so on.
void write_axes(hid_t file, const Mesh& mesh);
/// The room that write_axes() takes in a file.
std::uint64_t axes_bytes(const Index3& cells);

}  // namespace onepass::detail::io
