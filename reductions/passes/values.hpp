#pragma once

#include <functional>
#include <memory>
#include <span>

#include "reductions/passes/pass_plan.hpp"

namespace onepass::detail {

/// The large results of a sample, which a GPU keeps until the host asks for them. One that nobody
/// reads, such as a time mean between rows, is thus never moved.
class HeldResults {
 public:
  HeldResults() = default;
  HeldResults(const HeldResults&) = delete;
  HeldResults& operator=(const HeldResults&) = delete;
  virtual ~HeldResults() = default;

  /// Starts a copy like copy_rows(). Returns false if the GPU cannot write to that memory.
  virtual bool request(Word first, Word length, Word pitch, std::span<double> into) = 0;
  virtual void wait() = 0;
};

/// Holds a plan's records and its table on the host, and evaluates the formulas. Only the
/// constructor allocates.
class Values {
 public:
  /// Fills `result` for a time function, from the values of its operand and of its condition, which
  /// are empty if it has none.
  using AdvanceTime =
      std::function<void(NodeId node, std::span<const double> operand,
                         std::span<const double> condition, std::span<double> result)>;

  /// Collective. Completes a map, of which this rank has filled in the entries that it owns.
  using Gather = std::function<void(std::span<double> map)>;

  Values(const Graph& graph, const PassPlan& plan);
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;
  ~Values() = default;

  /// Where the record of a pass belongs, once it is merged over the ranks.
  std::span<Word> record(std::size_t pass);
  /// Where the totals belong of the entries that this rank owns.
  Word* owned_items() { return records_.get() + plan_.record_words; }
  /// Reads the records of all passes where a back end keeps them, and not from record().
  void use_records(const Word* records) { read_records_ = records; }
  /// Evaluates what a pass needs. Earlier passes must have their records. If the pass is the
  /// first to need some shared map whole, the first call in a run must have `gather`.
  void prepare(std::size_t pass, std::span<const double> inputs, const Gather& gather = {});
  /// Uses a table in which a GPU has already evaluated the wanted formulas. No records are then
  /// needed.
  void adopt(double* table, HeldResults* held) {
    results_ = table;
    held_ = unfetched_ = held;
  }
  /// Evaluates everything, from the records of all passes. Shared maps need `gather`.
  void finish(std::span<const double> inputs, const AdvanceTime& advance_time = {},
              const Gather& gather = {});

  [[nodiscard]] const double* table() const { return table_.get(); }
  /// Of a shared map that nothing needs whole, it has only the entries that this rank owns.
  [[nodiscard]] std::size_t width(NodeId id) const { return plan_.table.widths[id]; }
  std::span<const double> operator[](NodeId id) const;
  /// Copies rows of a result's entries, from its `first` on, as copy_rows() does. The copy is
  /// complete after wait().
  void copy(NodeId id, Word first, Word length, Word pitch, std::span<double> into) const;
  void wait() const {
    if (held_ != nullptr) held_->wait();
  }

 private:
  /// Where a node starts among the results that are still on the GPU, or -1.
  [[nodiscard]] int place_on_gpu(NodeId id) const;
  void evaluate(std::size_t first, std::size_t end, double* table, std::span<const double> inputs,
                const AdvanceTime& advance_time, const Gather& gather = {}) const;

  const Graph& graph_;
  const PassPlan& plan_;
  // These two take no memory if a back end keeps the records or the table, and they stay unused.
  std::unique_ptr<Word[]> records_;
  std::unique_ptr<double[]> table_;
  const Word* read_records_ = records_.get();
  double* results_ = table_.get();
  HeldResults* held_ = nullptr;
  mutable HeldResults* unfetched_ = nullptr;  ///< Null once `results_` has them too.
};

}  // namespace onepass::detail
