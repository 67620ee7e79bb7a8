#pragma once

#include <memory>

#include "solver/numerics/evaluator.hpp"
#include "solver/snapshots/shelf.hpp"

namespace onepass::solver {

/// Tells a run's snapshots from another's. Its checkpoint keeps it.
std::string new_snapshot_id(MPI_Comm comm);

/// Writes one item of `snapshots`. Every method is collective.
class SnapshotWriter {
 public:
  /// Claims the files, and changes none. Throws InputError if another run has them.
  SnapshotWriter(MPI_Comm comm, const Problem& problem, const SnapshotSettings& settings);

  /// `resumed` is whether snapshots were written under this id, up to and at `now`. Returns how
  /// many it removed, since an unbroken run would not have them by now.
  int start(const std::string& run_id, const Clock& now, bool resumed);
  /// Call it at every step, and again if that turns out to be the last.
  void write_if_due(const Clock& now, Evaluator& evaluator, const Solution& solution);
  void close();

 private:
  [[nodiscard]] double intervals_by(const Clock& now) const;
  void write(const Clock& now, bool closing, Evaluator& evaluator, const Solution& solution);
  /// Runs on rank 0, and throws on all, with the file's name.
  void on_root(const std::filesystem::path& file, const std::function<void()>& work) const;

  MPI_Comm comm_;
  const Problem& problem_;
  const SnapshotSettings& settings_;
  std::unique_ptr<Shelf> shelf_;  ///< On rank 0.
  std::string run_id_;
  bool owed_ = false;  ///< Whatever the schedule says.
  Clock seen_;         ///< The last step whose schedule has been looked at.
  std::int64_t written_ = -1;
};

}  // namespace onepass::solver
