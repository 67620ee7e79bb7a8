#pragma once

#include <optional>

#include "io/hdf5/files.hpp"
#include "solver/snapshots/xdmf.hpp"

namespace onepass::solver {

/// Rank 0's charge of one set of snapshots on disk. Their list names only whole files of this run,
/// at every moment.
class Shelf {
 public:
  /// What take_over() found of this run's snapshots.
  struct Found {
    int removed = 0;       ///< From the list. Their files were renamed.
    bool owed = false;     ///< One that was due at that step must be made again.
    bool current = false;  ///< There is one of that step.
  };

  /// Claims the list, and so the set. Throws InputError if another run has it.
  Shelf(SnapshotNames names, const Index3& cells);

  /// Keeps the snapshots that this run would have at `now` if it had never been interrupted. Its
  /// later ones are renamed, as a set with a list of its own, and so are other runs' files. No
  /// snapshot is deleted.
  Found take_over(const std::string& run_id, const Clock& now);
  /// Once its file is in place.
  void add(SnapshotContents snapshot);
  /// Brings the list up to date. A long one may lag a little until then.
  void flush();

 private:
  static std::vector<std::int64_t> steps_on_disk(const SnapshotNames& names,
                                                 const char* suffix = "");
  [[nodiscard]] std::optional<SnapshotContents> read_own(std::int64_t step) const;
  /// The first of flow.1, flow.2 and so on that no file has and no run has claimed.
  [[nodiscard]] SnapshotNames free_names() const;
  void set_aside_foreign(const std::vector<std::int64_t>& steps, bool with_list) const;
  void set_aside_own(const std::vector<SnapshotContents>& snapshots) const;
  void write_list();

  SnapshotNames names_;
  Index3 cells_;
  detail::Claim claim_;
  std::string run_id_;
  std::vector<SnapshotContents> kept_;
  std::size_t listed_ = 0;
};

}  // namespace onepass::solver
