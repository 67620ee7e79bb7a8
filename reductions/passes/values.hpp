#pragma once

#include <functional>
#include <span>
#include <vector>

#include "reductions/passes/pass_plan.hpp"

namespace onepass::detail {

/// Holds a plan's records and its table on the host, and evaluates the formulas. Only the
/// constructor allocates.
class Values {
 public:
  /// Fills `result` for a time function, from the values of its operand and of its condition, which
  /// are empty if it has none.
  using AdvanceTime =
      std::function<void(NodeId node, std::span<const double> operand,
                         std::span<const double> condition, std::span<double> result)>;

  Values(const Graph& graph, const PassPlan& plan);
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;
  ~Values() = default;

  /// Where the record of a pass belongs, once it is merged over the ranks.
  std::span<Word> record(std::size_t pass);
  /// Reads the records of all passes where a back end keeps them, and not from record().
  void use_records(const Word* records) { read_records_ = records; }
  /// Evaluates what a pass needs. Earlier passes must have their records.
  void prepare(std::size_t pass, std::span<const double> inputs);
  /// Uses a table in which a GPU has already evaluated the wanted formulas. No records are then
  /// needed.
  void adopt(double* table) { results_ = table; }
  /// Evaluates everything, from the records of all passes.
  void finish(std::span<const double> inputs, const AdvanceTime& advance_time = {});

  [[nodiscard]] const double* table() const { return table_.data(); }
  std::span<const double> operator[](NodeId id) const;

 private:
  void evaluate(std::size_t first, std::size_t end, double* table, std::span<const double> inputs,
                const AdvanceTime& advance_time) const;

  const Graph& graph_;
  const PassPlan& plan_;
  std::vector<Word> records_;
  const Word* read_records_ = records_.data();
  std::vector<double> table_;
  double* results_ = table_.data();
};

}  // namespace onepass::detail
