#pragma once
// Shares a pass's work on this rank's blocks among the thread blocks of one launch.

#include <vector>

#include "reductions/blocks.hpp"
#include "reductions/cuda/source.hpp"
#include "reductions/kernel/tables.hpp"

namespace onepass::detail {

struct LaunchTables {
  std::vector<Walk> walks;
  std::vector<GroupTable> groups;
  std::vector<Task> tasks;  ///< At least one for each group, which writes its part of the record.
  Word partials = 0;
};

/// `resident` is how many thread blocks the GPU runs at once.
LaunchTables schedule(const Pass& pass, const KernelSource& source, const Blocks& blocks,
                      int resident);

}  // namespace onepass::detail
