#pragma once
// Passes as the steps of a plan.

#include "reductions/backends/interface/device.hpp"
#include "reductions/backends/interface/executor.hpp"
#include "reductions/plan/plan.hpp"

namespace onepass::detail {

/// A PatchRecord with its memory.
struct PatchBuffer {
  std::shared_ptr<PatchRecord> record;
  const Buffer* buffer = nullptr;
};

/// The fused passes of some work, and the kernels that run them. Kernels do not depend on the
/// blocks, so these outlive the plans that use them, and a regrid compiles nothing.
class CompiledPasses {
 public:
  /// Returns the domain of a pass, by its number, after adding any steps that must come before it.
  /// It is called once more with the number of passes, to add what follows the last.
  using LeadUpTo = std::function<Domain&(std::size_t pass)>;
  /// Adds the steps that bring a pass's items to the executor's `values`. `patches` is null unless
  /// the pass shares out maps.
  using Gather = std::function<void(std::size_t pass, const PatchBuffer* patches)>;

  /// It borrows the graph. `backend` is cpu or cuda.
  CompiledPasses(const Graph& of, PassPlan planned, Backend backend, Target target);
  CompiledPasses(const CompiledPasses&) = delete;
  CompiledPasses& operator=(const CompiledPasses&) = delete;
  ~CompiledPasses() = default;

  /// Adds a step for each pass, and one that gathers its record. Without `gather`, the record is
  /// this rank's alone.
  void add_to(Plan& plan, const LeadUpTo& lead_up_to, const Gather& gather = {});

  /// It is made by the first call, so a plan that is only described needs no GPU and no memory.
  Executor& executor();
  [[nodiscard]] Backend backend() const { return backend_; }
  /// Whether records stay on the GPU, which hands each pass's results to the next by itself.
  [[nodiscard]] bool stays_on_gpu() const {
    return backend_ == Backend::cuda && target_.device_resident;
  }
  /// A hash of the inputs that the passes read.
  [[nodiscard]] Bits hash_of_inputs(std::span<const double> inputs) const;

  const Graph& graph;
  const PassPlan passes;

 private:
  /// They only count the memory, which the executor holds.
  void add_persistent_buffers(Plan& plan, const std::vector<PatchBuffer>& patches) const;

  Backend backend_;
  Target target_;
  std::vector<int> inputs_read_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace onepass::detail
