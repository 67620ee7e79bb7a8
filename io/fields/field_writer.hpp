#pragma once
// Writes checkpoints and snapshots from all ranks at once, while the run goes on. A file goes
// through three stages:
//
// 1. The run pauses. Rank 0 lays out a draft with HDF5, leaving an unbroken stretch for each field.
//    Each rank copies its share of the fields into spare memory.
// 2. A thread on each rank writes that share into the draft, and syncs it.
// 3. Once all have done so, rank 0 adds the checksums. A thread there syncs the draft and renames
//    it, so the file appears only when it is whole and on disk.
//
// Those threads call neither MPI nor HDF5, so any build of either will do.

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/fields/file_shares.hpp"
#include "io/hdf5/hdf5.hpp"
#include "reductions/mesh/mesh.hpp"

namespace onepass::detail::io {

/// Files appear in the order in which they were begun. Methods that are not queries are collective,
/// and a failure on one rank throws on all. After that the writer can only be destroyed, which
/// drops the files that are not yet whole.
class FieldWriter {
 public:
  struct Field {
    std::string name;  ///< The path of its dataset, whose shape is [nz, ny, nx].
    /// Collective. Gives this rank's block, as doubles. They need last only until the next field's
    /// are asked for, so all fields may share one array.
    std::function<View()> values;
    /// If given, it is saved as an attribute, and the file's axes become the field's dimension
    /// scales, from which xarray takes its coordinates.
    std::string expression = {};
  };

  struct File {
    std::string what;              ///< Errors read "cannot write WHAT: cause".
    std::shared_ptr<Claim> claim;  ///< Only rank 0 needs one.
    /// From make_spare(). Without it, write() waits until all fields but the last are written.
    Allocation spare;
    Type type = Type::float64;
    bool with_checksums = false;  ///< Gives each field the attribute `checksum`; see checksum_of().
    std::vector<Field> fields = {};
    /// Called on rank 0 once the file has appeared, by a thread that must not use MPI or HDF5.
    std::function<void()> then = {};
  };

  /// The fields will be in the memory of `backend`.
  FieldWriter(MPI_Comm comm, const Decomposition& blocks, Backend backend);
  ~FieldWriter();

  /// Throws Error unless all ranks see the folder in which rank 0 has this claim.
  void check_folder(const std::string& what, const Claim* claim) const;
  /// Host memory for this rank's share of so many fields.
  [[nodiscard]] Allocation make_spare(std::size_t fields, Type type) const;

  /// Begins a file, and returns once its fields are copied. On a GPU they are read after the work
  /// that is queued on `stream`. `describe` is called on rank 0, to write all but the fields. If an
  /// earlier file with the same spare is still under way, this first calls finish().
  void write(File file, const std::function<void(hid_t file)>& describe, void* stream);
  [[nodiscard]] bool has_files() const { return !drafts_.empty(); }
  /// Whether a thread of this rank is at work.
  [[nodiscard]] bool is_busy() const;
  /// Takes every file that is under way to its next stage. It waits only if some rank is busy.
  void advance();
  /// Waits until all files have appeared.
  void finish();

 private:
  struct Draft;

  /// Runs `work` on every rank, and adds the file's name to any error.
  void on_all(const Draft& draft, const std::function<void()>& work) const;
  void lay_out(Draft& draft, const std::function<void(hid_t)>& describe) const;
  /// The second stage, for a field whose share is at `values`.
  void write_share(Draft& draft, std::size_t field, const char* values) const;
  /// Waits for the second stage, and completes what HDF5 has to write.
  void seal(Draft& draft) const;

  Communicator comm_;
  Index3 cells_;
  Device& device_;
  std::optional<FileShares> shares_;
  Allocation one_field_;  ///< Serves all files that have no spare.
  std::list<Draft> drafts_;
  std::size_t sealed_ = 0;  ///< So many of the first drafts are in the third stage.
  std::future<void> publishing_;
};

/// Writes the cell centres as /x, /y and /z, and the faces as /x_faces and so on.
void write_axes(hid_t file, const Mesh& mesh);

}  // namespace onepass::detail::io
