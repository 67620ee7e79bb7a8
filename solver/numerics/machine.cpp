#include "solver/numerics/machine.hpp"

#include <fmt/core.h>
#include <omp.h>

#include <cstdlib>
#include <iostream>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/runtime/compute_node.hpp"
#include "reductions/runtime/exchange.hpp"

#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/cuda.hpp"
#endif

namespace onepass::solver {
namespace {

#ifdef ONEPASS_HAS_CUDA

constexpr const char* no_gpu = "no GPU was found";

/// Kernels that are compiled ahead of time, as the solver's are, may have been built only for other
/// GPUs. The library's box copy is such a kernel too, so it serves as the test.
void check_prebuilt_kernels_run() {
  Machine machine(Backend::cuda);
  const Machine::Array cells = machine.allocate(2);
  const auto cell = [&](int i) {
    return dense_view(Memory::device, cells.get() + i, Box{{}, {1, 1, 1}});
  };
  const std::unique_ptr<detail::BoxCopier> copier = machine.device().make_copier();
  const detail::BoxCopy copy{cell(0), cell(1)};
  copier->assign({&copy, 1}, machine.stream());
  try {
    copier->run({}, machine.stream());
    machine.wait();
  } catch (const Error& error) {
    throw Error(fmt::format(
        "the GPU cannot run this build, whose CMAKE_CUDA_ARCHITECTURES may lack {} ({})",
        detail::gpu_architecture(), error.what()));
  }
}

/// Makes this rank's GPU the current one. Returns false if the node has no GPU, and throws Error,
/// with the cause, if it has one that cannot be used.
bool select_gpu(const detail::ComputeNode& node) {
  if (const std::string fault = detail::driver_fault(); !fault.empty()) throw Error(fault);
  if (detail::gpu_count() == 0) return false;
  detail::check_cuda(cudaSetDevice(node.rank() % detail::gpu_count()));
  detail::compile_target(detail::gpu_architecture());
  check_prebuilt_kernels_run();
  return true;
}

std::string gpu_name() {
  cudaDeviceProp properties{};
  detail::check_cuda(cudaGetDeviceProperties(&properties, detail::current_gpu()));
  return properties.name;
}

std::size_t free_gpu_memory() {
  std::size_t free = 0;
  std::size_t total = 0;
  detail::check_cuda(cudaMemGetInfo(&free, &total));
  return free;
}

#else

constexpr const char* no_gpu = "this build has no CUDA support";
bool select_gpu(const detail::ComputeNode& /*node*/) { return false; }
std::string gpu_name() { return {}; }
std::size_t free_gpu_memory() { return 0; }

#endif

}  // namespace

Machine::Machine(Backend backend)
    : device_(detail::device_for(backend)),
      stream_(device_.make_stream()),
      alarm_(device_.allocate(sizeof(int), Memory::host, false)) {
  *alarm() = 0;
}

std::string Machine::name() const {
  if (memory() == Memory::device)
    return gpu_name() + (detail::mpi_takes_device_pointers() ? ", CUDA-aware MPI" : "");
  const int threads = detail::cpu_threads();
  return fmt::format("{} thread{} a rank", threads, threads == 1 ? "" : "s");
}

Machine::Array Machine::allocate(std::int64_t size) {
  const std::size_t bytes = size * sizeof(double);
  if (memory() == Memory::device && bytes > free_gpu_memory()) {
    throw Error(fmt::format(
        "out of device memory: a rank needs {:.4g} GiB, and its GPU has {:.4g} GiB free",
        static_cast<double>(bytes) / 0x1p30, static_cast<double>(free_gpu_memory()) / 0x1p30));
  }
  const detail::Allocation array = device_.allocate(bytes, memory(), false);
  device_.fill_with_zeros(array.get(), bytes, stream());
  return std::reinterpret_pointer_cast<double>(array);
}

Backend choose_backend(MPI_Comm comm, Backend wanted) {
  if (wanted == Backend::cpu) return wanted;
  const detail::ComputeNode node(comm);
  std::string fault;
  int with_gpu = 0;
  try {
    together(comm, [&] { with_gpu = select_gpu(node) ? 1 : 0; });
  } catch (const Error& error) {
    fault = error.what();
  }
  const int ranks = ranks_in(comm);
  MPI_Allreduce(MPI_IN_PLACE, &with_gpu, 1, MPI_INT, MPI_SUM, comm);
  if (with_gpu == ranks) return Backend::cuda;
  if (fault.empty() && with_gpu > 0)
    fault = fmt::format("only {} of the {} ranks found a GPU", with_gpu, ranks);
  if (wanted == Backend::cuda) {
    throw Error(fmt::format("backend: cuda needs a GPU for every rank, but {}; use auto or cpu",
                            fault.empty() ? no_gpu : fault));
  }
  if (!fault.empty() && rank_in(comm) == 0)
    std::cerr << "Running on the CPU, because " + fault + "\n";
  return Backend::cpu;
}

std::unique_ptr<Machine> make_machine(MPI_Comm comm, Backend backend) {
  const int threads = detail::ComputeNode(comm).threads();
  const char* asked = std::getenv("OMP_NUM_THREADS");
  if (asked == nullptr || *asked == '\0') omp_set_num_threads(threads);
  std::unique_ptr<Machine> machine;
  together(comm, [&] {
    // A bad ONEPASS_CUDA_AWARE_MPI on any rank is refused here, on all of them.
    if (backend == Backend::cuda) detail::mpi_takes_device_pointers();
    machine = std::make_unique<Machine>(backend);
  });
  return machine;
}

}  // namespace onepass::solver
