#pragma once

#include <memory>
#include <optional>
#include <string>

#include <functional>
#include "io/hdf5/files.hpp"
#include "solver/input/identity.hpp"
#include "solver/numerics/mesh.hpp"
#include "solver/numerics/solution.hpp"
#include "solver/run/timeline.hpp"

namespace onepass::solver {

/// All that a checkpoint holds beside the fields.
struct CheckpointHeader {
  Moment moment;
  double shown_time = 0;  ///< That of the series' row.
  bool finished = false;
  std::string service;
  /// These tell what has changed in the input since. The first release did not keep them.
  std::optional<std::int64_t> initial = {};     ///< A hash of that section.
  std::optional<std::string> diagnostics = {};  ///< Their names, with spaces between.
  std::string snapshot_id = {};                 ///< Empty if the run has written none.
};

/// A run's checkpoint file. Every method is collective, and rank 0 alone writes.
class Checkpoint {
 public:
  /// Claims the file, so that no other run can write it.
  Checkpoint(MPI_Comm comm, std::string file, const Mesh& mesh, Names fields, Identity identity);

  /// Nothing if there is no file. Throws InputError if it is damaged or of another grid or model.
  [[nodiscard]] std::optional<CheckpointHeader> read_header() const;
  void read_fields(Solution& solution) const;

  /// Renames a file that is in the way.
  void set_aside() const;
  /// Replaces the file in one step, once the new one is whole and on disk.
  void write(const Solution& solution, const CheckpointHeader& header, void* stream) const;

 private:
  /// The path that the input gives. The file records it, which tells a copy from the original.
  [[nodiscard]] std::string name() const;
  /// Runs on every rank, and names the file in any error.
  template <class Failure>
  void guard(const char* verb, const std::function<void()>& work) const;

  MPI_Comm comm_;
  std::string file_;
  const Mesh& mesh_;
  std::vector<std::string> fields_;
  Identity identity_;
  std::unique_ptr<detail::Claim> claim_;  ///< Only rank 0 has one.
};

}  // namespace onepass::solver
