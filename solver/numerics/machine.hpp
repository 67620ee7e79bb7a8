#pragma once
// The processor that holds the solution: memory, copies and ordering, the same for CPU and GPU.

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "onepass/options.hpp"
#include "onepass/view.hpp"

namespace onepass::solver {

/// A box of cells to copy, in elements. Its components lie `stride[3]` apart.
struct Transfer {
  struct Side {
    std::int64_t start;
    std::int64_t stride[4];
  };
  Side from;
  Side to;
  int cells[3];
};

/// Work is queued in order, and may not have run until wait().
class Machine {
 public:
  using Array = std::shared_ptr<double>;
  using Copier = std::function<void(const double* from, double* to)>;

  Machine() = default;
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  virtual ~Machine() = default;

  [[nodiscard]] virtual Memory memory() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;
  /// Whether MPI takes this machine's pointers.
  [[nodiscard]] virtual bool mpi_reads_it() const { return true; }

  /// Zeroed.
  virtual Array allocate(std::int64_t size) = 0;
  /// Host memory for quick copies.
  virtual Array allocate_staging(std::int64_t size) { return allocate(size); }
  virtual void copy(const double* from, double* to, std::int64_t size) = 0;
  /// Prepares a list of transfers to run as one.
  virtual Copier copier(std::vector<Transfer> transfers, int components) = 0;

  virtual void wait() {}
  /// wait_for_mark() waits for the work before mark(), and not for that after it.
  virtual void mark() {}
  virtual void wait_for_mark() {}
  virtual void* stream() { return nullptr; }
  /// Where a kernel reports a value that is not finite. The host may read it after wait().
  virtual int* alarm() = 0;
};

/// Collective. Settles `automatic`, and says why if it passes over a GPU. Throws Error for cuda
/// unless every rank has a GPU that works.
Backend choose_backend(MPI_Comm comm, Backend wanted);

/// Collective. Picks a GPU by node-local rank, or shares the node's cores among its ranks.
std::unique_ptr<Machine> make_machine(MPI_Comm comm, Backend backend);

/// Collective. Throws InputError if a node lacks the memory that its ranks ask for.
void check_host_memory(MPI_Comm comm, double bytes);

/// Whether the user has asked for that. Throws InputError if this MPI is known not to.
bool mpi_takes_device_pointers();

std::unique_ptr<Machine> make_cpu_machine();
/// These three are stand-ins in a build without CUDA.
int usable_gpus();
/// False if there is no GPU. Throws Error, with the cause, if there is one that cannot be used.
bool try_gpu(int gpu);
std::unique_ptr<Machine> make_cuda_machine(int gpu);

}  // namespace onepass::solver
