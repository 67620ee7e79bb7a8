#pragma once
// What the host tells the kernel of a lazy chain's pass.

#include "reductions/kernel/portable.hpp"

namespace onepass::detail {

constexpr int sweep_threads = 256;
/// Room for one thread block's total of one accumulator.
constexpr int partial_bytes = 56;

/// The kernel's parameter is this, then the pass's arrays and constants, a word each.
struct SweepArguments {
  Word length;
  double* numbers;  ///< The value of each node that is not an array, by its id.
  char* partials;
  unsigned* finished;  ///< A launch finds it zero, and leaves it so.
};

}  // namespace onepass::detail
