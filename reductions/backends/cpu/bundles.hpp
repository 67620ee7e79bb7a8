#pragma once

#include "reductions/accumulators/sum_lanes.hpp"
#include "reductions/backends/cpu/bytecode.hpp"
#include "reductions/backends/cpu/own_pages.hpp"

namespace onepass::detail {

/// A thread's accumulators for bundles, which are scattered sums that share their keys. A cell goes
/// to the same entry of them all, so SIMD works across the sums.
class Bundles {
 public:
  using Sums = SumLanes<tuning::bundled_sums>;
  /// For each sum of a bundle, its terms in a run of cells. Those past the last sum are null.
  using Terms = std::array<const double*, tuning::bundled_sums>;

  /// Makes room for a program. No other call allocates.
  void reserve(const Bytecode& bytecode);
  /// The accumulators must have been drained.
  void start(const Bytecode& bytecode, Word* record);
  void add(const Bundle& bundle, int cells, Terms terms, const double* entries);
  /// Moves all that has been added into the record.
  void drain();

 private:
  const Bytecode* bytecode_ = nullptr;
  Word* record_ = nullptr;
  bool used_ = false;
  OwnVector<Sums> sums_;  ///< For each entry of each bundle.
  /// How many terms each of those has taken, counted from 1 again whenever it is full and drained.
  OwnVector<int> counts_;
};

}  // namespace onepass::detail
