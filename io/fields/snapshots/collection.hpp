#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "diagnostics/service/snapshot_sink.hpp"
#include "io/fields/snapshots/xdmf.hpp"
#include "io/hdf5/files.hpp"

namespace onepass::detail::io {

/// The snapshot files of one output on disk, which XDMF calls a temporal collection. At every
/// moment, their list names only complete files of this run. Only one rank may have this object.
class SnapshotCollection {
 public:
  /// Claims the list, and with it all the files. Throws InputError if another run has the claim.
  SnapshotCollection(SnapshotNames names, const Index3& cells);

  [[nodiscard]] const Claim& claim() const { return claim_; }
  /// Keeps the snapshots that this run would have up to that moment if it had never been
  /// interrupted. Its later snapshots are renamed and get a list of their own, and so do the files
  /// of other runs. No snapshot is deleted.
  SnapshotSink::Found take_over(const std::string& run_id, const SnapshotSink::Moment& through);
  /// Lists a snapshot whose file is already in place. `boxes` are those of a refined grid.
  void add(SnapshotContents snapshot, std::span<const PlacedBox> boxes);
  /// Brings the list on disk up to date. Until then, a long list may lack its last few entries.
  void flush();

 private:
  /// The first of flow.1, flow.2 and so on that no file has and no run has claimed.
  [[nodiscard]] SnapshotNames free_names() const;
  void set_aside_foreign(const std::vector<std::int64_t>& steps, bool with_list) const;
  void set_aside_own(const std::vector<SnapshotContents>& snapshots, const char* reason) const;
  void list_boxes(const SnapshotContents& snapshot, std::span<const PlacedBox> boxes) const;
  void write_list();

  SnapshotNames names_;
  Index3 cells_;
  Claim claim_;
  std::string run_id_;
  std::vector<SnapshotContents> kept_;
  std::size_t listed_ = 0;  ///< How many of `kept_` the list on disk has.
};

}  // namespace onepass::detail::io
