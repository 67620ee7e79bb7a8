#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <string>

#include "reductions/backends/interface/device.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::solver {

using detail::rank_in;
using detail::ranks_in;

/// The CPU or GPU on which a rank keeps its fields, with the one stream that all of the solver's
/// work goes to. Queued work may not have run until wait() returns.
class Machine {
 public:
  using Array = std::shared_ptr<double>;

  /// Not collective. With Backend::cuda it takes the current GPU.
  explicit Machine(Backend backend);

  [[nodiscard]] detail::Device& device() const { return device_; }
  [[nodiscard]] Memory memory() const { return device_.memory(); }
  [[nodiscard]] void* stream() const { return stream_.get(); }
  /// The GPU's name or the number of threads, for the log.
  [[nodiscard]] std::string name() const;
  /// A kernel sets this flag if it stores a value that is not finite. The host may read or clear it
  /// after wait().
  int* alarm() { return reinterpret_cast<int*>(alarm_.get()); }

  /// An array of zeros. Throws Error, with the sizes, if the GPU has too little memory free.
  Array allocate(std::int64_t size);
  void copy(const double* from, double* to, std::int64_t size) {
    if (size > 0) device_.copy(to, from, size * sizeof(double), stream());
  }
  void wait() { device_.wait(stream()); }

 private:
  detail::Device& device_;
  std::shared_ptr<void> stream_;
  detail::Allocation alarm_;
};

/// Collective. Resolves Backend::automatic, and prints the reason if it passes over a GPU. For
/// Backend::cuda, the GPU that goes with each rank's number on its node becomes the current one,
/// and Error is thrown unless every rank has a GPU that works.
Backend choose_backend(MPI_Comm comm, Backend wanted);

/// Collective. Takes a back end from choose_backend(), and gives each rank its share of the node's
/// cores.
std::unique_ptr<Machine> make_machine(MPI_Comm comm, Backend backend);

}  // namespace onepass::solver
