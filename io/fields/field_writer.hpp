#pragma once
// Writes checkpoints, saved states and snapshots from all ranks at once, while the run goes on. A
// file goes through three stages:
//
// 1. The run pauses. Rank 0 lays out a draft with HDF5, leaving an unbroken stretch for each field.
//    Each rank copies its share of the fields into spare memory.
// 2. A thread on each rank writes that share into the draft, and syncs it.
// 3. Once all have done so, rank 0 adds the checksums. A thread there syncs the draft and renames
//    it, so the file appears only when it is whole and on disk.
//
// Those threads call neither MPI nor HDF5, so any build of either will do.

#include <mpi.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/fields/shares.hpp"
#include "reductions/backends/interface/device.hpp"
#include "reductions/mesh/mesh.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::detail::io {

/// Has one file under way at a time. Methods that are not queries are collective, and a failure on
/// one rank throws on all. A failure drops the file that is under way, and so does the destructor.
class FieldWriter {
 public:
  struct Field {
    std::string name;  ///< The path of its dataset. The group must exist.
    std::shared_ptr<Shares> shares;
    /// Collective. Gives this rank's pieces, as doubles. They need last only until the next field's
    /// are asked for, so all fields may share one array.
    std::function<std::vector<View>()> values;
    /// Called on rank 0, to give the dataset its attributes.
    std::function<void(hid_t dataset)> describe = {};
  };

  struct File {
    std::string what;                ///< Errors read "cannot write WHAT: cause".
    std::shared_ptr<Claim> claim;    ///< Only rank 0 needs one.
    Backend backend = Backend::cpu;  ///< It must be cuda if any of this rank's pieces is on a GPU.
    /// Takes memory for a copy of all fields if the nodes have room, and keeps it for later files.
    /// Without that, write() waits until all fields but the last are written.
    bool copies_all = false;
    Type type = Type::float64;
    bool with_checksums = false;  ///< Gives each field the attribute `checksum`; see checksum_of().
    std::vector<Field> fields = {};
    /// Called on rank 0 once the file has appeared, by a thread that must not use MPI or HDF5.
    std::function<void()> then = {};
  };

  explicit FieldWriter(MPI_Comm comm);
  ~FieldWriter();

  /// The writer's own, on which Shares may be made.
  [[nodiscard]] const Communicator& comm() const { return comm_; }
  /// Throws Error unless all ranks see the folder in which rank 0 has this claim.
  void check_folder(const std::string& what, const Claim* claim) const;

  /// Finishes any earlier file, begins this one, and returns once its fields are copied. On a GPU
  /// they are read after the work that is queued on `stream`. `describe` is called on rank 0, to
  /// write all but the fields.
  void write(File file, const std::function<void(hid_t file)>& describe, void* stream);
  [[nodiscard]] bool is_under_way() const { return draft_ != nullptr; }
  /// Takes that file to its next stage if no rank is busy with it. Without one, it does nothing.
  void poll();
  /// Waits until that file has appeared.
  void finish();

 private:
  struct Draft;

  /// Runs `work` on every rank, and adds the file's name to any error.
  void on_all(const Draft& draft, const std::function<void()>& work) const;
  /// Makes the spare memory large enough, and returns whether it holds all fields at once.
  bool make_spare(const Draft& draft);
  void lay_out(Draft& draft, const std::function<void(hid_t)>& describe) const;
  /// The second stage, for the fields from `first` to before `end`, whose shares are in the spare.
  void write_shares(Draft& draft, std::size_t first, std::size_t end) const;
  /// Waits for the second stage, and completes what HDF5 has to write.
  void seal(Draft& draft) const;
  /// Waits for the present stage, and begins the next.
  void advance();

  Communicator comm_;
  Allocation spare_;
  std::size_t spare_bytes_ = 0;
  Backend spare_backend_ = Backend::cpu;
  bool lacks_room_ = false;  ///< A copy of all fields was found not to fit.
  std::unique_ptr<Draft> draft_;
};

/// Writes the cell centres as /x, /y and /z, and the faces as /x_faces and so on.
void write_axes(hid_t file, const Mesh& mesh);
/// Writes a list of coordinates that may serve as a dimension scale.
hdf5::Handle write_scale(hid_t parent, const std::string& name, std::span<const double> points);

}  // namespace onepass::detail::io
