#pragma once

#include <string>
#include <vector>

#include "reductions/passes/pass_plan.hpp"

namespace onepass::detail {

/// Lays out a group's scattered reductions in shared memory, and writes the code that uses them.
/// The sums that share a key get one table, and every other reduction gets its own.
class SharedTables {
 public:
  SharedTables() = default;
  /// The tables take at most `limit` bytes.
  SharedTables(const Graph& graph, const Group& group, int limit);

  [[nodiscard]] bool empty() const { return tables_.empty(); }
  [[nodiscard]] int bytes() const;
  /// Whether values can miss, so that a thread block must pause to give them slots.
  [[nodiscard]] bool pauses() const;
  /// The members of the group's body, which kernel/shared_accumulator.cuh uses.
  [[nodiscard]] std::string declare() const;
  /// Notes which instructions give a reduction its entry and its value. Returns the statement that
  /// adds to its table if it is the table's last, and otherwise nothing.
  std::string add(const PlacedReduction& placed, int entry, int value);

 private:
  struct SharedTable {
    const PlacedReduction* first;
    Word entries;
    SharedAccumulatorSize size;
    std::vector<int> values = {};
  };

  void lay_out(const Graph& graph, const Group& group, int bytes_each);
  void spread_lanes(int limit);

  std::vector<SharedTable> tables_;
};

}  // namespace onepass::detail
