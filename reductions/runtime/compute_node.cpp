#include "reductions/runtime/compute_node.hpp"

#include <fmt/core.h>
#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/runtime/cgroup.hpp"

namespace onepass::detail {
namespace {

/// One cpu_set_t holds 1,024 cores, and Linux may have 8,192.
using Cores = std::array<cpu_set_t, 8>;

/// The cores that this rank may run on. If OpenMP binds threads, it has already narrowed this
/// thread's affinity mask to the first place, so the cores are collected from all places.
Cores own_cores() {
  Cores cores{};
  if (omp_get_num_places() == 0) sched_getaffinity(0, sizeof cores, cores.data());
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> members(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, members.data());
    for (const int core : members) CPU_SET_S(core, sizeof cores, cores.data());
  }
  return cores;
}

double available_memory(const std::filesystem::path& root) {
  std::ifstream table(root / "proc/meminfo");
  for (std::string word; table >> word;) {
    if (double kib = 0; word == "MemAvailable:" && table >> kib) return kib * 1024;
  }
  return std::numeric_limits<double>::infinity();
}

/// Collective. For each of this rank's limits, the sum of `own` over the ranks that share it.
std::vector<double> demands_on(const std::vector<CgroupLimit>& limits, double own, MPI_Comm comm) {
  int most = static_cast<int>(limits.size());
  MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_INT, MPI_MAX, comm);
  std::vector<CgroupLimit> mine(most);
  for (std::size_t i = 0; i < limits.size(); ++i) mine[i] = {own, limits[i].group};
  std::vector<CgroupLimit> claims(mine.size() * ranks_in(comm));
  const int bytes = most * static_cast<int>(sizeof(CgroupLimit));
  MPI_Allgather(mine.data(), bytes, MPI_BYTE, claims.data(), bytes, MPI_BYTE, comm);

  std::vector<double> demands(limits.size());
  for (auto row = claims.begin(); row != claims.end(); row += most) {
    for (std::size_t i = 0; i < limits.size(); ++i) {
      // A rank counts once, even if it sees a group through two mounts.
      const auto claim = std::find_if(
          row, row + most, [&](const CgroupLimit& one) { return one.group == limits[i].group; });
      if (claim != row + most) demands[i] += claim->amount;
    }
  }
  return demands;
}

}  // namespace

ComputeNode::ComputeNode(MPI_Comm all, std::filesystem::path root)
    : all_(all), root_(std::move(root)) {
  MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm_);
}

int ComputeNode::threads() const {
  Cores cores = own_cores();
  double share = CPU_COUNT_S(sizeof cores, cores.data());
  MPI_Allreduce(MPI_IN_PLACE, cores.data(), sizeof cores, MPI_BYTE, MPI_BOR, comm_);
  const double on_node = CPU_COUNT_S(sizeof cores, cores.data());
  share = std::min(share, on_node / ranks_in(comm_));
  const std::vector<CgroupLimit> limits = cpu_limits(root_);
  const std::vector<double> ranks = demands_on(limits, 1, comm_);
  for (std::size_t i = 0; i < limits.size(); ++i)
    share = std::min(share, limits[i].amount / ranks[i]);
  return std::max(1, static_cast<int>(share));
}

void ComputeNode::check_memory(double bytes) const {
  const std::vector<CgroupLimit> limits = memory_limits(root_);
  const std::vector<double> demands = demands_on(limits, bytes, comm_);
  MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, comm_);
  together(all_, [&] {
    if (const double available = available_memory(root_); bytes > available) {
      throw InputError(
          fmt::format("it needs {:.4g} GiB of memory on a node that has {:.4g} GiB free",
                      bytes / 0x1p30, available / 0x1p30));
    }
    for (std::size_t i = 0; i < limits.size(); ++i) {
      if (demands[i] <= limits[i].amount) continue;
      throw InputError(fmt::format(
          "it needs {:.4g} GiB of memory on a node where the job's cgroup allows {:.4g} GiB",
          demands[i] / 0x1p30, limits[i].amount / 0x1p30));
    }
  });
}

}  // namespace onepass::detail
