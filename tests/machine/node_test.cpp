// Limits on memory and cores, in made-up /proc and /sys folders. These tests run on two ranks.

#include "reductions/runtime/compute_node.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>

#include "onepass/collective.hpp"
#include "reductions/runtime/cgroup.hpp"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr double gib = 0x1p30;
constexpr const char* version_2 = "30 25 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";

std::vector<double> amounts(const std::vector<detail::CgroupLimit>& limits) {
  std::vector<double> values(limits.size());
  for (std::size_t i = 0; i < limits.size(); ++i) values[i] = limits[i].amount;
  return values;
}

/// Each rank has a root with its own /proc; all share one /sys.
class Cgroups : public testing::Test {
 protected:
  void SetUp() override {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::string name = testing::TempDir() + "onepass_XXXXXX";
    if (rank == 0) name = mkdtemp(name.data());
    broadcast(MPI_COMM_WORLD, name);
    top = name;
    root = top / std::to_string(rank);
    std::filesystem::create_directories(root / "proc/self");
    std::filesystem::create_directory_symlink(top / "sys", root / "sys");
    std::ofstream(root / "proc/meminfo") << "MemTotal: 99999999 kB\nMemAvailable: 67108864 kB\n";
  }

  void TearDown() override {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) std::filesystem::remove_all(top);
  }

  void join(const std::string& mounts, const std::string& groups) const {
    std::ofstream(root / "proc/self/mountinfo") << "22 1 8:1 / / rw - ext4 /dev/a rw\n" << mounts;
    std::ofstream(root / "proc/self/cgroup") << groups;
  }

  void set(const std::string& name, const std::string& text) const {
    const std::filesystem::path file = top / "sys/fs/cgroup" / name;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
      std::filesystem::create_directories(file.parent_path());
      std::ofstream(file) << text << '\n';
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }

  void ask_for(double gibs) const {
    detail::ComputeNode(MPI_COMM_WORLD, root).check_memory(gibs * gib);
  }

  int rank = 0;
  std::filesystem::path top;
  std::filesystem::path root;
};

TEST_F(Cgroups, AJobsLimitsLieAboveItsTasks) {
  join(version_2, "0::/slurm/job_7/step_0/task_0\n");
  set("slurm/job_7/memory.max", "4294967296");
  set("slurm/job_7/cpu.max", "250000 100000");
  set("slurm/job_7/step_0/memory.max", "2147483648");
  set("slurm/job_7/step_0/task_0/memory.max", "max");
  set("slurm/job_7/step_0/task_0/cpu.max", "max 100000");
  set("slurm/job_8/memory.max", "1");
  EXPECT_THAT(amounts(detail::memory_limits(root)), ElementsAre(4 * gib, 2 * gib));
  EXPECT_THAT(amounts(detail::cpu_limits(root)), ElementsAre(2.5));
}

TEST_F(Cgroups, Version1HasATreeForEachController) {
  join(
      "31 25 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
      "32 25 0:28 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
      "33 25 0:29 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
      "34 25 0:30 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n",
      "5:cpuset:/other\n4:cpu,cpuacct:/a:b/job_7\n3:memory:/slurm/job_7/task_0\n0::/\n");
  set("memory/slurm/job_7/memory.limit_in_bytes", "1073741824");
  for (const std::string group : {"cpu,cpuacct/a:b", "cpu,cpuacct/a:b/job_7"}) {
    set(group + "/cpu.cfs_period_us", "50000");
    set(group + "/cpu.cfs_quota_us", group.ends_with("7") ? "150000" : "-1");
  }
  EXPECT_THAT(amounts(detail::memory_limits(root)), ElementsAre(gib));
  EXPECT_THAT(amounts(detail::cpu_limits(root)), ElementsAre(3));
}

TEST_F(Cgroups, AContainerSeesPartOfTheTree) {
  const char* mount = "30 25 0:26 /box/1 /sys/fs/cgroup ro - cgroup2 cgroup2 rw\n";
  set("memory.max", "1073741824");
  join(mount, "0::/box/1\n");
  EXPECT_THAT(amounts(detail::memory_limits(root)), ElementsAre(gib));
  join(mount, "0::/box/2\n");
  EXPECT_THAT(detail::memory_limits(root), IsEmpty());
}

TEST_F(Cgroups, WithoutThemTheNodesMemoryCounts) {
  EXPECT_NO_THROW(ask_for(32));
  EXPECT_THAT([&] { ask_for(33); }, fails_with("66 GiB of memory on a node that has 64 GiB free"));
}

TEST_F(Cgroups, RanksShareOnlyTheGroupsThatTheyAreIn) {
  join(version_2, fmt::format("0::/job/task_{}\n", rank));
  set("job/task_1/memory.max", "4294967296");
  EXPECT_NO_THROW(ask_for(4));
  EXPECT_THAT([&] { ask_for(5); }, fails_with("cgroup allows 4 GiB"));
  set("job/memory.max", "6442450944");
  EXPECT_NO_THROW(ask_for(3));
  EXPECT_THAT([&] { ask_for(4); }, fails_with("needs 8 GiB"));
}

TEST_F(Cgroups, AQuotaCapsTheThreads) {
  if (detail::ComputeNode(MPI_COMM_SELF, root).threads() < 2) GTEST_SKIP() << "one core";
  join(version_2, "0::/job/task\n");
  std::filesystem::remove(root / "sys");
  std::filesystem::create_directories(root / "sys/fs/cgroup/job");
  for (const auto& [quota, threads] : {std::pair(50, 1), {199, 1}, {200, 2}}) {
    std::ofstream(root / "sys/fs/cgroup/job/cpu.max") << quota << " 100\n";
    EXPECT_EQ(detail::ComputeNode(MPI_COMM_SELF, root).threads(), threads);
  }
}

}  // namespace
}  // namespace onepass::test
