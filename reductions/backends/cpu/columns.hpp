#pragma once

#include "reductions/accumulators/sum_lanes.hpp"
#include "reductions/backends/cpu/bytecode.hpp"
#include "reductions/backends/cpu/own_pages.hpp"

namespace onepass::detail {

/// A thread's accumulators for runs whose rows lie along a key, as in a profile along the axis that
/// is fastest in memory. Each column of cells has its own entry, so SIMD works across the entries.
/// The accumulators stay open from run to run, until the runs move to other entries.
class Columns {
 public:
  /// The entries of `length` columns. Column i has base + stride * ((first + i) / ratio).
  struct Strip {
    Word base = 0;
    Word stride = 0;
    Word first = 0;
    Word ratio = 1;
    int length = 0;

    bool operator==(const Strip&) const = default;
  };

  /// Makes room for a program. No other call allocates.
  void reserve(const Bytecode& bytecode);
  /// The accumulators must have been drained.
  void start(const Bytecode& bytecode, Word* record);
  /// Prepares for a run of that many rows.
  void move_to(const Strip& strip, int rows);
  void add(const Consumer& consumer, const Cells& cells);
  /// Moves all that has been added into the record.
  void drain();

  /// The padding keeps a sum's bins from competing for the same sets of the cache.
  using Sums = SumLanes<tuning::most_columns + 8>;

 private:
  const Bytecode* bytecode_ = nullptr;
  Word* record_ = nullptr;
  Strip strip_;
  int rows_ = 0;  ///< Since the last drain().
  bool opening_ = false;
  OwnVector<Word> entries_;
  OwnVector<Sums> sums_;
  OwnVector<std::array<Word, tuning::most_columns>> words_;  ///< For kinds whose item is one word.
};

}  // namespace onepass::detail
