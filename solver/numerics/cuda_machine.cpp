#include <fmt/core.h>

#include <algorithm>

#include "reductions/base/cuda.hpp"
#include "solver/numerics/machine.hpp"
#include "solver/numerics/transfer_kernel.hpp"

namespace onepass::solver {
namespace {

using detail::check_cuda;

class CudaMachine final : public Machine {
 public:
  explicit CudaMachine(bool mpi_reads_it) : mpi_reads_it_(mpi_reads_it) { *alarm_ = 0; }

  [[nodiscard]] Memory memory() const override { return Memory::device; }

  [[nodiscard]] std::string name() const override {
    int gpu = 0;
    cudaDeviceProp properties{};
    check_cuda(cudaGetDevice(&gpu));
    check_cuda(cudaGetDeviceProperties(&properties, gpu));
    return std::string(properties.name) + (mpi_reads_it_ ? ", CUDA-aware MPI" : "");
  }

  [[nodiscard]] bool mpi_reads_it() const override { return mpi_reads_it_; }

  Array allocate(std::int64_t size) override {
    const std::size_t bytes = size * sizeof(double);
    std::size_t free = 0;
    std::size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total));
    if (bytes > free) {
      throw Error(fmt::format(
          "out of device memory: a rank needs {:.4g} GiB, and its GPU has {:.4g} GiB free",
          static_cast<double>(bytes) / 0x1p30, static_cast<double>(free) / 0x1p30));
    }
    Array array = detail::device_array<double>(size);
    check_cuda(cudaMemsetAsync(array.get(), 0, bytes, stream_.get()));
    return array;
  }

  Array allocate_staging(std::int64_t size) override { return detail::pinned_array<double>(size); }

  void copy(const double* from, double* to, std::int64_t size) override {
    if (size == 0) return;
    check_cuda(cudaMemcpyAsync(to, from, size * sizeof(double), cudaMemcpyDefault, stream_.get()));
  }

  Copier copier(std::vector<Transfer> transfers, int components) override {
    const auto count = static_cast<int>(transfers.size());
    const std::shared_ptr<Transfer> list = detail::device_array<Transfer>(count);
    check_cuda(cudaMemcpyAsync(list.get(), transfers.data(), count * sizeof(Transfer),
                               cudaMemcpyHostToDevice, stream_.get()));
    wait();
    std::int64_t largest = 0;
    for (const Transfer& transfer : transfers) {
      largest = std::max(largest,
                         std::int64_t{transfer.cells[0]} * transfer.cells[1] * transfer.cells[2]);
    }
    return [=, this](const double* from, double* to) {
      launch_transfers(list.get(), count, largest, components, from, to, stream());
    };
  }

  void wait() override { check_cuda(cudaStreamSynchronize(stream_.get())); }
  void mark() override { check_cuda(cudaEventRecord(mark_.get(), stream_.get())); }
  void wait_for_mark() override { check_cuda(cudaEventSynchronize(mark_.get())); }
  void* stream() override { return stream_.get(); }
  int* alarm() override { return alarm_.get(); }

 private:
  bool mpi_reads_it_;
  detail::Stream stream_ = detail::make_stream();
  detail::Event mark_ = detail::make_event();
  detail::PinnedArray<int> alarm_ = detail::pinned_array<int>(1);
};

}  // namespace

int usable_gpus() { return detail::gpu_count(); }

bool try_gpu(int gpu) {
  if (const std::string fault = detail::driver_fault(); !fault.empty()) throw Error(fault);
  if (usable_gpus() == 0) return false;
  check_cuda(cudaSetDevice(gpu));
  const int architecture = 10 * detail::gpu_attribute(cudaDevAttrComputeCapabilityMajor) +
                           detail::gpu_attribute(cudaDevAttrComputeCapabilityMinor);
  detail::compile_target(architecture);
  // The solver's own kernels are built ahead, and perhaps only for other cards.
  CudaMachine machine(false);
  const Machine::Array cells = machine.allocate(2);
  const Machine::Copier copy = machine.copier({{{0, {}}, {1, {}}, {1, 1, 1}}}, 1);
  try {
    copy(cells.get(), cells.get());
    machine.wait();
  } catch (const Error& error) {
    throw Error(
        fmt::format("the GPU cannot run this build, whose CMAKE_CUDA_ARCHITECTURES may "
                    "lack {} ({})",
                    architecture, error.what()));
  }
  return true;
}

std::unique_ptr<Machine> make_cuda_machine(int gpu) {
  check_cuda(cudaSetDevice(gpu));
  return std::make_unique<CudaMachine>(mpi_takes_device_pointers());
}

}  // namespace onepass::solver
