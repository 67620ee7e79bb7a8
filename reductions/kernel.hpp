#pragma once
// What a back end provides.

#include <mpi.h>

#include <memory>
#include <span>
#include <vector>

#include "reductions/blocks.hpp"
#include "reductions/plan.hpp"

namespace onepass::detail {

/// How many samples may be under way at once. Each has a slot, with a record of its own.
constexpr int queue_depth = 4;

/// One pass, ready to run.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  /// Starts to gather this rank's cells. The slot's previous launch must have been collected.
  virtual void launch(const Blocks& blocks, std::span<const double> uniforms, int slot,
                      void* stream) = 0;
  /// Copies the groups' items into `record`, which has been reset, and returns true. If the launch
  /// has not finished, it waits or returns false.
  virtual bool collect(int slot, bool wait, std::span<Word> record) = 0;
};

std::unique_ptr<Kernel> make_cpu_kernel(const Graph& graph, const Pass& pass, Sums sums);

/// Collective: one rank compiles for each kind of GPU. `types` are those of the stored fields.
std::unique_ptr<Kernel> make_cuda_kernel(MPI_Comm comm, const Graph& graph, const Pass& pass,
                                         Sums sums, const std::vector<Type>& types);

}  // namespace onepass::detail
