#pragma once

#include <memory>
#include <optional>
#include <string>

#include "io/fields/field_writer.hpp"
#include "solver/input/identity.hpp"
#include "solver/numerics/mesh.hpp"
#include "solver/numerics/solution.hpp"
#include "solver/run/timeline.hpp"

namespace onepass::solver {

/// All that a checkpoint holds beside the fields.
struct CheckpointHeader {
  Moment moment;
  double shown_time = 0;  ///< The time in the series' row, which may be rounded to time.end.
  bool finished = false;
  std::string service;  ///< From Service::save_state().
  /// The next two tell what has changed in the input since. The first release lacked them.
  std::optional<std::int64_t> initial = {};     ///< A hash of the section `initial`.
  std::optional<std::string> diagnostics = {};  ///< Their names, separated by spaces.
  std::string snapshot_id = {};                 ///< Empty if the run has written none.
};

/// A run's checkpoint file. Every method is collective.
class Checkpoint {
 public:
  /// Claims the file, so that no other run can write it.
  Checkpoint(MPI_Comm comm, std::string file, const Mesh& mesh, Names fields, Identity identity);

  /// Returns nothing if there is no file. Throws InputError if the file is damaged, or is of
  /// another grid or model.
  [[nodiscard]] std::optional<CheckpointHeader> read_header() const;
  void read_fields(Solution& solution) const;

  /// Renames any earlier file of this name, so that a new run does not overwrite it.
  void set_aside() const;
  /// Comes before write(). It checks that all ranks can reach the file. `with_spare` takes memory
  /// for a copy of the fields, so that the run need not wait for the disk.
  void prepare(const io::FieldWriter& files, bool with_spare);
  /// Begins a new file, which replaces the old one once it is complete and on disk. The fields are
  /// read after the work that is queued on `stream`.
  void write(io::FieldWriter& files, const Solution& solution, const CheckpointHeader& header,
             void* stream) const;

 private:
  /// The path that the input gives. The file records it, which tells a copy from the original.
  [[nodiscard]] std::string name() const;

  MPI_Comm comm_;
  std::string file_;
  const Mesh& mesh_;
  std::vector<std::string> fields_;
  Identity identity_;
  std::shared_ptr<detail::Claim> claim_;  ///< Only rank 0 has one.
  detail::Allocation spare_;
};

}  // namespace onepass::solver
