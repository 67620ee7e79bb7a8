#pragma once
// Writes the XDMF list through which ParaView and VisIt open a run's snapshots.

#include <span>
#include <string>
#include <vector>

#include "io/fields/snapshots/names.hpp"
#include "onepass/grid.hpp"

namespace onepass::detail::io {

/// What a snapshot holds. A resumed run may write other fields than its earlier parts did.
struct SnapshotContents {
  std::int64_t step;
  double time;
  bool closing;  ///< It was not due, and was written because the run ended.
  bool single_precision;
  std::vector<std::string> fields;
};

std::string xdmf_list(const SnapshotNames& names, const Index3& cells, const std::string& run_id,
                      std::span<const SnapshotContents> snapshots);

/// Changes the file names in a list's text, for snapshots that have been renamed.
std::string xdmf_renamed(const std::string& list, const SnapshotNames& from,
                         const SnapshotNames& to);

}  // namespace onepass::detail::io
