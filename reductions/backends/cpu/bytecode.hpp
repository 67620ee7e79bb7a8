#pragma once
// A recipe with its values assigned to buffers, and its folds and stores put in order.

#include <vector>

#include "reductions/backends/cpu/fused_program.hpp"

namespace onepass::detail {

/// A fold or a store. The values of its pair of roots last until more instructions are run.
struct Consumer {
  int values = -1;
  int second = -1;
  std::size_t ready = 0;  ///< How many instructions must have run.
  int field = -1;         ///< Of a store. The rest is for a fold.
  Accumulator kind{};
  /// Where the item of plane 0, or a scattered fold's first, lies in the record, and its length.
  Word first_word = 0;
  int words = 0;
  bool scatters = false;
  int own_bins = -1;
  bool negated = false;
  bool overlaps = false;
  bool divides = false;  ///< Its loop does a part of the next instruction.
};

struct Bytecode : FusedProgram {
  struct Step : Instruction {
    std::size_t buffer = 0;
    int start = 0;    ///< Of a lookup's entries in the table.
    Entries entries;  ///< Of an entry's key.
    bool wraps = false;
    bool leads = false;  ///< Among the loads of its field, so that it is the one to miss the cache.
    bool stored =
        false;  ///< So it cannot be used where it lies, which another store may overwrite.

    [[nodiscard]] bool varies(int axis) const { return (axes >> axis & 1U) != 0; }
    /// A value that varies along one axis or none, such as sin(y), is kept until that index
    /// changes.
    [[nodiscard]] bool is_kept() const { return (axes & (axes - 1)) == 0; }
  };

  Bytecode(const Graph& graph, const Table& table, const Pass& pass, const Group& group);

  std::vector<Step> steps;
  std::vector<Consumer> consumers;  ///< Stores come last.
  Index3 key_strides;
  std::size_t buffers = 0;
  /// Copying rows end to end would cost more than a longer run saves.
  bool loads_much = false;
  /// Of each value that the next run loads, how many bytes one overlapping loop fetches.
  int prefetch_bytes = 0;

 private:
  void mark_leading_loads();
  void assign_divisions();
  void assign_buffers();
};

}  // namespace onepass::detail
