#pragma once
// Counts what a rank sends, receives and allocates. Linking cost_counter.cpp into a program
// replaces `operator new`, and wraps MPI's calls through its profiling interface.

#include <cstdint>

namespace onepass::test {

struct Costs {
  std::int64_t messages = 0;  ///< Between two ranks, sent or received.
  std::int64_t message_bytes = 0;
  std::int64_t collectives = 0;
  /// The larger of what the rank gives to each call and takes from it. How MPI moves it is not
  /// seen.
  std::int64_t collective_bytes = 0;
  std::int64_t memory = 0;  ///< How far the C++ heap rose at most, in bytes.
};

/// Returns the costs since the last call.
Costs take_costs();

}  // namespace onepass::test
