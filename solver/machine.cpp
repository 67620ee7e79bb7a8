// Sharing out a node among the ranks on it.

#include "solver/machine.hpp"

#include <fmt/core.h>
#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"

namespace onepass::solver {
namespace {

/// The ranks that share memory with this one.
struct Node {
  explicit Node(MPI_Comm all) {
    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
  }
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node() { MPI_Comm_free(&comm); }

  MPI_Comm comm = MPI_COMM_NULL;
  int rank = 0;
  int size = 1;
};

/// Unless the user has chosen, ranks times threads stays within the cores.
void share_cores(const Node& node) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(0, sizeof cores, &cores);
  const int own = CPU_COUNT(&cores);
  MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, node.comm);
  int shared = CPU_COUNT(&cores);
  double quota = 0;
  double period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) {
    shared = std::min(shared, static_cast<int>(quota / period));
  }
  if (std::getenv("OMP_NUM_THREADS") == nullptr) {
    omp_set_num_threads(std::max(1, std::min(own, shared / node.size)));
  }
}

double available_memory() {
  double bytes = std::numeric_limits<double>::infinity();
  std::ifstream table("/proc/meminfo");
  for (std::string word; table >> word;) {
    if (word == "MemAvailable:" && table >> bytes) bytes *= 1024;
  }
  if (double limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) {
    bytes = std::min(bytes, limit);
  }
  return bytes;
}

}  // namespace

#ifndef ONEPASS_HAS_CUDA
int usable_gpus() { return 0; }
std::unique_ptr<Machine> make_cuda_machine(int /*gpu*/) { return nullptr; }
constexpr const char* no_gpu = "this build has no CUDA support";
#else
constexpr const char* no_gpu = "no GPU was found";
#endif

Backend choose_backend(MPI_Comm comm, Backend wanted) {
  if (wanted == Backend::cpu) return wanted;
  int gpus = usable_gpus();
  MPI_Allreduce(MPI_IN_PLACE, &gpus, 1, MPI_INT, MPI_MIN, comm);
  if (gpus == 0 && wanted == Backend::cuda) {
    throw Error(
        fmt::format("backend: cuda needs a GPU for every rank, but {}; use auto or cpu", no_gpu));
  }
  return gpus > 0 ? Backend::cuda : Backend::cpu;
}

std::unique_ptr<Machine> make_machine(MPI_Comm comm, Backend backend) {
  const Node node(comm);
  share_cores(node);
  std::unique_ptr<Machine> machine;
  together(comm, [&] {
    machine = backend == Backend::cuda ? make_cuda_machine(node.rank % std::max(usable_gpus(), 1))
                                       : make_cpu_machine();
  });
  return machine;
}

void check_host_memory(MPI_Comm comm, double bytes) {
  const Node node(comm);
  MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, node.comm);
  together(comm, [&] {
    const double available = available_memory();
    if (bytes <= available) return;
    throw InputError(fmt::format("it needs {:.4g} GiB of memory on a node that has {:.4g} GiB free",
                                 bytes / 0x1p30, available / 0x1p30));
  });
}

}  // namespace onepass::solver
