#pragma once
// Adds the values of runs of cells to one thread's record.

#include <vector>

#include "reductions/cpu/interpreter.hpp"
#include "reductions/plan.hpp"

namespace onepass::detail {

/// A group as the CPU runs it. Each fold has a pair of roots, and its own loop does the last
/// operation where it can: a sum takes two factors, and a least value may be of a negation.
struct Recipe {
  Recipe(const Graph& graph, const Group& group);

  Program program;
  std::vector<bool> negated;
};

class Gatherer {
 public:
  Gatherer(const Graph& graph, const Pass& pass, Sums sums);

  void reset();
  void start(const Group& group, const Recipe& recipe);
  /// The interpreter must have the fold's roots ready. The run is not along a profile's axis.
  void gather(std::size_t fold, const Run& run, Interpreter& interpreter);
  /// Completes the record for the current group. It must be called every `most_runs` runs.
  void settle();
  [[nodiscard]] const Word* record() const { return record_.data(); }

  static constexpr Word most_runs = binned_sum_capacity / run_length;

 private:
  [[nodiscard]] BinnedSum sum_of(int n, const double* values, const double* factors, int window,
                                 const double* wanted = nullptr) const;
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
