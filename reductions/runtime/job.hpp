#pragma once

#include <memory>

#include "reductions/backends/interface/executor.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::detail {

/// A plan with its kernels and buffers. Once it has run, running it allocates nothing.
class Job {
 public:
  /// It borrows the graph. `backend` is cpu or cuda.
  Job(const Graph& graph, PassPlan planned, Backend backend, const Target& target);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() = default;

  /// Collective: one rank compiles for each kind of GPU. Otherwise each does at its first launch.
  void share_kernels(const Communicator& comm);
  /// A hash of the inputs that it reads.
  [[nodiscard]] Bits hash_of_inputs(std::span<const double> inputs) const;
  /// The executor's slots, in turn.
  int next_slot() { return slot_ = (slot_ + 1) % tuning::queue_depth; }

  const PassPlan plan;
  const std::unique_ptr<Executor> executor;

 private:
  bool compiles_;
  std::vector<int> inputs_read_;
  int slot_ = 0;
};

}  // namespace onepass::detail
