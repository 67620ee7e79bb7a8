#pragma once
// The limits that Slurm, systemd or a container puts on this process, in cgroups of either version.

#include <cstdint>
#include <filesystem>
#include <vector>

namespace onepass::detail {

struct CgroupLimit {
  double amount;
  std::uint64_t group;  ///< Identifies the cgroup, whose processes share the amount.
};

/// The limits of the process's own cgroup and of each cgroup above it. `root` is the folder that
/// holds proc/ and sys/.
std::vector<CgroupLimit> memory_limits(const std::filesystem::path& root);  ///< In bytes.
std::vector<CgroupLimit> cpu_limits(const std::filesystem::path& root);     ///< In cores.

}  // namespace onepass::detail
