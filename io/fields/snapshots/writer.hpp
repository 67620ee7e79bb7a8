#pragma once

#include <mpi.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "diagnostics/schedule/schedule_state.hpp"
#include "io/fields/field_writer.hpp"
#include "io/fields/snapshots/collection.hpp"
#include "onepass/service.hpp"
#include "reductions/mesh/mesh.hpp"

namespace onepass::detail::io {

/// Collective. Makes the random id that tells one run's snapshots from another's. A run that can be
/// resumed must save it.
std::string new_snapshot_id(MPI_Comm comm);

/// Where, when and in what precision snapshots are written.
struct SnapshotOutput {
  SnapshotNames names;
  Schedule schedule;
  bool single_precision = false;
  /// A selective schedule needs the service to say when it holds.
  std::optional<Trigger> trigger = {};

  [[nodiscard]] Type type() const { return single_precision ? Type::float32 : Type::float64; }
};

struct SnapshotField {
  std::string name;
  std::string expression;  ///< Saved as an attribute, to say what the values are.
  /// Collective. Gives this rank's values, as doubles. They need last only until the next field is
  /// evaluated, so all fields may share one array.
  std::function<View(const Clock&)> evaluate;
};

/// Writes a run's fields on a schedule, one HDF5 file for each step, and keeps their XDMF list.
/// Every method is collective.
class SnapshotWriter {
 public:
  /// Claims the files, but changes none. Throws InputError if another run has claimed them. The
  /// mesh must outlive this object, and so must `files`. `with_spare` takes memory for a copy of
  /// the fields, so that the run need not wait for the disk.
  SnapshotWriter(MPI_Comm comm, const Mesh& mesh, FieldWriter& files, SnapshotOutput output,
                 std::vector<SnapshotField> fields, bool with_spare);

  /// Sets aside the files that an unbroken run would not have at `now`, and returns how many of
  /// them were this run's. `resumed` says that snapshots up to `now` were written with this id.
  int start(const std::string& run_id, const Clock& now, bool resumed);
  /// Call this after each of the service's samples, so that its trigger is known.
  void note_trigger(Service& service);
  /// Call this at every step, and again with `now.last` if that step turns out to be the last.
  void write_if_due(const Clock& now, void* stream);
  /// Waits until all files are on disk and listed.
  void close();

 private:
  void write(const Clock& now, bool closing, void* stream);
  /// Runs `work` on rank 0. An error is thrown on all ranks, with the name of the file.
  void on_root(const std::filesystem::path& file, const std::function<void()>& work) const;

  MPI_Comm comm_;
  const Mesh& mesh_;
  FieldWriter& files_;
  Allocation spare_;
  SnapshotOutput output_;
  std::vector<SnapshotField> fields_;
  std::shared_ptr<SnapshotCollection> collection_;  ///< Only rank 0 has one.
  std::string run_id_;
  ScheduleState schedule_state_;
  bool has_fired_ = false;
  /// The step from which the run resumed, if the earlier run has already served its schedule there.
  std::optional<std::int64_t> served_step_;
};

}  // namespace onepass::detail::io
