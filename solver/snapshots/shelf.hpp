#pragma once

#include <optional>

#include "io/files.hpp"
#include "solver/snapshots/xdmf.hpp"

namespace onepass::solver {

/// Rank 0's charge of one set of snapshots on disk. Their list names only whole files of this run,
/// at every moment.
class Shelf {
 public:
  /// What take_over() found of this run's snapshots.
  struct Found {
    int removed = 0;
    bool owed = false;     ///< One that was due at that step must be made again.
    bool current = false;  ///< There is one of that step.
  };

  /// Claims the list, and so the set. Throws InputError if another run has it.
  Shelf(SnapshotNames names, const Index3& cells);

  /// Sets other runs' files aside. Of this run's, it keeps those that an unbroken run would have
  /// at `now`.
  Found take_over(const std::string& run_id, const Clock& now);
  /// Once its file is in place.
  void add(SnapshotContents snapshot);
  /// Brings the list up to date. A long one may lag a little until then.
  void flush();

 private:
  static std::vector<std::int64_t> steps_on_disk(const SnapshotNames& names,
                                                 const char* suffix = "");
  [[nodiscard]] std::optional<SnapshotContents> read_own(std::int64_t step) const;
  void set_aside(const std::vector<std::int64_t>& steps, bool with_list) const;
  void write_list();

  SnapshotNames names_;
  Index3 cells_;
  detail::Claim claim_;
  std::string run_id_;
  std::vector<SnapshotContents> kept_;
  std::size_t listed_ = 0;
};

}  // namespace onepass::solver
