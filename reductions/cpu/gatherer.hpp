#pragma once
// Adds the values of runs of cells to one thread's record.

#include <vector>

#include "reductions/cpu/interpreter.hpp"
#include "reductions/cpu/recipe.hpp"

namespace onepass::detail {

class Gatherer {
 public:
  Gatherer(const Graph& graph, const Pass& pass, Sums sums);

  void reset();
  void start(const Group& group, const Recipe& recipe);
  /// The run is not along a profile's axis.
  void gather(const Turn& turn, const Run& run, Interpreter& interpreter);
  /// Completes the record for the current group. It must be called every `most_runs` runs.
  void settle();
  [[nodiscard]] const Word* record() const { return record_.data(); }

  static constexpr Word most_runs = binned_sum_capacity / run_length;

 private:
  void add(std::size_t fold, Word* item, int n, const double* values, const double* factors) const;
  void find_least_cell(Word* item, const Run& run, const double* values, const double* mask) const;

  const Graph& graph_;
  const Pass& pass_;
  Sums sums_;
  const Group* group_ = nullptr;
  const Recipe* recipe_ = nullptr;
  std::vector<Word> record_;
  /// For each fold of the group: its first word, and a sum that is not yet in the record.
  std::vector<std::pair<Word*, BinnedSum>> open_;
};

}  // namespace onepass::detail
