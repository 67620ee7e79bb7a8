#pragma once

#include <memory>
#include <optional>
#include <string>

#include "io/fields/field_writer.hpp"
#include "onepass/state.hpp"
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
  ServiceState service;
  /// The next two tell what has changed in the input since. The first release lacked them.
  std::optional<std::int64_t> initial = {};     ///< A hash of the section `initial`.
  std::optional<std::string> diagnostics = {};  ///< Their names, separated by spaces.
  /// Only release 0.2 wrote this. It is now part of the service's state.
  std::string snapshot_id = {};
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
  /// Comes before write(). It checks that all ranks can reach the file. If checkpoints recur, they
  /// take memory for a copy of the fields, so that the run need not wait for the disk.
  void prepare(const Box& block, Backend backend, bool recurs);
  /// Begins a new file, which replaces the old one once it is complete and on disk. The fields are
  /// read after the work that is queued on `stream`.
  void write(const Solution& solution, const CheckpointHeader& header, void* stream);
  /// The file appears only through this writer's poll() and finish().
  io::FieldWriter& files() { return files_; }

 private:
  /// The path that the input gives. The file records it, which tells a copy from the original.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string what() const { return "the checkpoint '" + file_ + "'"; }

  MPI_Comm comm_;
  std::string file_;
  const Mesh& mesh_;
  std::vector<std::string> fields_;
  Identity identity_;
  std::shared_ptr<detail::Claim> claim_;  ///< Only rank 0 has one.
  Backend backend_ = Backend::cpu;
  bool recurs_ = false;
  std::shared_ptr<io::Shares> shares_;
  io::FieldWriter files_;
};

}  // namespace onepass::solver
