#pragma once
// The limits that Slurm, systemd or a container puts on this process, in cgroups of either version.

#include <cstdint>
#include <filesystem>
#include <vector>

namespace onepass::solver {

struct CgroupLimit {
  double amount;
  std::uint64_t group;  ///< The same for all processes that share the amount.
};

/// Those of the process's own group and of each group above it. `root` holds proc/ and sys/.
std::vector<CgroupLimit> memory_limits(const std::filesystem::path& root);  ///< In bytes.
std::vector<CgroupLimit> cpu_limits(const std::filesystem::path& root);     ///< In cores.

}  // namespace onepass::solver
