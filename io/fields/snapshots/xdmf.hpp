#pragma once
// The XDMF texts through which ParaView and VisIt open snapshots.

#include <span>
#include <string>
#include <vector>

#include "io/fields/box_shares.hpp"
#include "io/fields/snapshots/names.hpp"

namespace onepass::detail::io {

/// What a snapshot holds. A resumed run may write other fields than its earlier parts did.
struct SnapshotContents {
  std::int64_t step;
  double time;
  bool closing;  ///< It was not due, and was written because the run ended.
  bool single_precision;
  bool refined;
  std::vector<std::string> fields;
};

/// The group that shows one row of a refined snapshot's table of boxes, such as "level_1/box_7".
std::string group_of_box(const PlacedBox& box, std::size_t row);

/// Lists a run's snapshots in time. For a refined one it includes what xdmf_of_boxes() gives, since
/// a list with every box of every step would be too long to rewrite.
std::string xdmf_list(const SnapshotNames& names, const Index3& cells, const std::string& run_id,
                      std::span<const SnapshotContents> snapshots);
/// One refined snapshot, as a collection of levels that are collections of rectilinear boxes.
std::string xdmf_of_boxes(const SnapshotNames& names, const SnapshotContents& snapshot,
                          std::span<const PlacedBox> boxes);
/// Either text, for snapshots that have been renamed.
std::string renamed_in_xdmf(const std::string& text, const SnapshotNames& from,
                            const SnapshotNames& to);

}  // namespace onepass::detail::io
