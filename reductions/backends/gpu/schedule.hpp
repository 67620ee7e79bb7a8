#pragma once
// Shares a pass's work on this rank's blocks among the thread blocks of one launch.

#include <vector>

#include "reductions/backends/gpu/kernel/tables.hpp"
#include "reductions/backends/gpu/source.hpp"
#include "reductions/passes/patches.hpp"

namespace onepass::detail {

struct LaunchTables {
  std::vector<BlockPartition> partitions;
  std::vector<GroupTable> groups;
  std::vector<Task> tasks;  ///< At least one for each group, which writes its part of the record.
  Word partial_words = 0;
  std::array<unsigned, 2> thread_blocks{1, 1};
};

/// `resident` is how many thread blocks the GPU runs at once. `patches` is null unless the pass
/// shares out maps.
LaunchTables schedule(const Graph& graph, const Pass& pass, const KernelSource& source,
                      const Blocks& blocks, const PatchRecord* patches, int resident);
/// The same for flat arrays.
LaunchTables schedule_flat(const Pass& pass, const KernelSource& source, int resident);

}  // namespace onepass::detail
