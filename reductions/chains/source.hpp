#pragma once
// Writes the CUDA source of a chain's pass. Pointers, lengths, constants and ids are arguments, so
// chains that differ only in those share a kernel.

#include <string>

#include "reductions/chains/steps.hpp"

namespace onepass::detail {

constexpr const char* sweep_kernel_name = "onepass_sweep";

struct SweepSource {
  std::string text;
  int batch = 1;  ///< How many elements a thread takes at a time.
  std::vector<int> arrays;
  std::vector<double> constants;
  std::vector<NodeId> numbers;
};

/// Throws InputError if the arguments do not fit a launch.
SweepSource write_sweep(const ChainPlan& plan, const Sweep& sweep);

}  // namespace onepass::detail
