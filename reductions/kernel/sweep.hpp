#pragma once
// What the host tells the kernel of a lazy chain's pass.

#include "reductions/base/portable.hpp"

namespace onepass::detail {

constexpr int sweep_threads = 256;
/// Room for one thread block's total of one accumulator.
constexpr int partial_bytes = 56;

/// The kernel's parameter is this, then the pass's arrays, its constants, and the places of the
/// numbers that it reads or evaluates, a word each.
struct SweepArguments {
  Word length;
  char* partials;
  unsigned* finished;  ///< A launch finds it zero, and leaves it so.
};

}  // namespace onepass::detail
