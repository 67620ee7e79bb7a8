#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/files.hpp"
#include "onepass/grid.hpp"
#include "onepass/schedule.hpp"

namespace onepass::detail::io {

/// The file names that "flow.h5" stands for: flow_000100.h5 for step 100, and the list flow.xdmf.
struct SnapshotNames {
  explicit SnapshotNames(const std::filesystem::path& file);

  [[nodiscard]] std::filesystem::path of_step(std::int64_t step) const;
  [[nodiscard]] std::filesystem::path list() const;
  /// The step in a file name that has no folder, or nothing if it is not one of these names.
  [[nodiscard]] std::optional<std::int64_t> step_of(const std::string& name) const;

  std::filesystem::path folder;
  std::string stem;
  std::string extension;
};

/// What a snapshot holds. A resumed run may write other fields than its earlier parts did.
struct SnapshotContents {
  std::int64_t step;
  double time;
  bool closing;  ///< It was not due, and was written because the run ended.
  bool single_precision;
  std::vector<std::string> fields;
};

/// The snapshot files of one output on disk, which XDMF calls a temporal collection. At every
/// moment, their list names only complete files of this run. Only one rank may have this object.
class SnapshotCollection {
 public:
  /// What take_over() found of this run's snapshots.
  struct Found {
    int removed = 0;            ///< How many left the list. Their files were renamed.
    bool must_rewrite = false;  ///< A scheduled snapshot of the present step was among those.
    bool has_current = false;   ///< A snapshot of the present step was kept.
  };

  /// Claims the list, and with it all the files. Throws InputError if another run has the claim.
  SnapshotCollection(SnapshotNames names, const Index3& cells);

  [[nodiscard]] const Claim& claim() const { return claim_; }
  /// Keeps the snapshots that this run would have at `now` if it had never been interrupted. Its
  /// later snapshots are renamed and get a list of their own, and so do the files of other runs. No
  /// snapshot is deleted.
  Found take_over(const std::string& run_id, const Clock& now);
  /// Lists a snapshot whose file is already in place.
  void add(SnapshotContents snapshot);
  /// Brings the list on disk up to date. Until then, a long list may lack its last few entries.
  void flush();

 private:
  /// Nothing if the file of that step is not a snapshot of this run.
  [[nodiscard]] std::optional<SnapshotContents> read_own(std::int64_t step) const;
  /// The first of flow.1, flow.2 and so on that no file has and no run has claimed.
  [[nodiscard]] SnapshotNames free_names() const;
  void set_aside_foreign(const std::vector<std::int64_t>& steps, bool with_list) const;
  void set_aside_own(const std::vector<SnapshotContents>& snapshots) const;
  void write_list();

  SnapshotNames names_;
  Index3 cells_;
  Claim claim_;
  std::string run_id_;
  std::vector<SnapshotContents> kept_;
  std::size_t listed_ = 0;  ///< How many of `kept_` the list on disk has.
};

}  // namespace onepass::detail::io
