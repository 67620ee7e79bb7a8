// Choosing the processor that each rank runs on.

#include "solver/numerics/machine.hpp"

#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string_view>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "solver/run/node.hpp"

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace onepass::solver {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int gpu_of(const Node& node) { return node.rank() % std::max(usable_gpus(), 1); }

}  // namespace

#ifndef ONEPASS_HAS_CUDA
int usable_gpus() { return 0; }
bool try_gpu(int /*gpu*/) { return false; }
std::unique_ptr<Machine> make_cuda_machine(int /*gpu*/) { return nullptr; }
constexpr const char* no_gpu = "this build has no CUDA support";
#else
constexpr const char* no_gpu = "no GPU was found";
#endif

Backend choose_backend(MPI_Comm comm, Backend wanted) {
  if (wanted == Backend::cpu) return wanted;
  const Node node(comm);
  std::string fault;
  int with_gpu = 0;
  try {
    together(comm, [&] { with_gpu = try_gpu(gpu_of(node)) ? 1 : 0; });
  } catch (const Error& error) {
    fault = error.what();
  }
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  MPI_Allreduce(MPI_IN_PLACE, &with_gpu, 1, MPI_INT, MPI_SUM, comm);
  if (with_gpu == ranks) return Backend::cuda;
  if (fault.empty() && with_gpu > 0)
    fault = fmt::format("only {} of the {} ranks found a GPU", with_gpu, ranks);
  if (wanted == Backend::cuda) {
    throw Error(fmt::format("backend: cuda needs a GPU for every rank, but {}; use auto or cpu",
                            fault.empty() ? no_gpu : fault));
  }
  if (!fault.empty() && rank == 0) std::cerr << "Running on the CPU, because " + fault + "\n";
  return Backend::cpu;
}

bool mpi_takes_device_pointers() {
  const std::string_view asked = variable("ONEPASS_CUDA_AWARE_MPI");
  if (asked.empty() || asked == "0") return false;
  if (asked != "1")
    throw InputError(fmt::format("ONEPASS_CUDA_AWARE_MPI must be 0 or 1, not '{}'", asked));
#ifdef MPIX_CUDA_AWARE_SUPPORT
  // Only a no can be believed: the query says yes even while the support is switched off.
  if (MPIX_Query_cuda_support() == 0)
    throw InputError("ONEPASS_CUDA_AWARE_MPI is 1, but this Open MPI is not CUDA-aware");
#endif
  return true;
}

std::unique_ptr<Machine> make_machine(MPI_Comm comm, Backend backend) {
  const Node node(comm);
  const int threads = node.threads();
  if (variable("OMP_NUM_THREADS").empty()) omp_set_num_threads(threads);
  std::unique_ptr<Machine> machine;
  together(comm, [&] {
    machine = backend == Backend::cuda ? make_cuda_machine(gpu_of(node)) : make_cpu_machine();
  });
  return machine;
}

void check_host_memory(MPI_Comm comm, double bytes) { Node(comm).check_memory(bytes); }

}  // namespace onepass::solver
