#pragma once
// The launches that follow a bulky pass. One packs its record, and on one rank others evaluate the
// formulas that then have their inputs.

#include "reductions/cuda/executor.hpp"
#include "reductions/cuda/kernel/tables.hpp"
#include "reductions/cuda/module.hpp"

namespace onepass::detail {

constexpr const char* epilogue_source = "#include \"reductions/cuda/kernel/epilogue.cuh\"\n";

class Epilogue {
 public:
  Epilogue(const Plan& plan, std::size_t pass, bool evaluates);

  void launch(const Arguments& of_pass, cudaStream_t stream) const;

  double* host_table = nullptr;

 private:
  /// Formulas from `first` to `end`, among this pass's.
  struct Evaluation {
    int first;
    int end;
    unsigned thread_blocks;
  };

  std::shared_ptr<const Module> module_ = load_module(epilogue_source, gpu_architecture());
  bool starts_early_ = gpu_architecture() >= 90;
  unsigned closing_count_ = 0;
  Buffer closings_;
  Buffer formulas_;
  Buffer reshapes_;
  std::vector<Evaluation> evaluations_;
};

}  // namespace onepass::detail
