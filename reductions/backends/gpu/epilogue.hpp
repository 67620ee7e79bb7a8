#pragma once
// The short launches that follow a pass whose results are too many for its last thread block. One
// packs the record. If results stay on the device, others evaluate the formulas that depend on it.

#include "reductions/backends/gpu/executor.hpp"
#include "reductions/backends/gpu/kernel/tables.hpp"
#include "reductions/backends/gpu/module.hpp"

namespace onepass::detail {

constexpr const char* epilogue_source =
    "#include \"reductions/backends/gpu/kernel/epilogue.cuh\"\n";

class Epilogue {
 public:
  Epilogue(const PassPlan& plan, std::size_t pass, bool evaluates);

  /// Comes before the first launch, and whenever the groups get other numbers of items.
  void lay_out(std::span<const GroupTable> groups);
  void launch(const Arguments& of_pass, Word* patches, cudaStream_t stream) const;

  double* host_table = nullptr;
  double* held = nullptr;
  const TimeStep* time_steps = nullptr;

 private:
  /// One launch, which evaluates this pass's formulas from `first` to `end`.
  struct Evaluation {
    int first;
    int end;
    unsigned thread_blocks;
  };

  std::shared_ptr<const Module> module_ = load_module(epilogue_source, gpu_architecture());
  bool starts_early_ = gpu_architecture() >= 90;
  unsigned finalize_count_ = 0;
  Allocation finalize_tasks_;
  Allocation formulas_;
  Allocation reshapes_;
  std::vector<Evaluation> evaluations_;
};

}  // namespace onepass::detail
