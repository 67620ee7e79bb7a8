#pragma once
// What a back end provides.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "reductions/passes/values.hpp"

namespace onepass::detail {

struct Target {
  std::vector<Type> types;       ///< Of all fields.
  bool device_resident = false;  ///< No other rank's records are to be merged in.
  /// Each field is an array along x from cell 0, as a chain's are, and nothing has keys or shifts.
  /// Such a plan may run only once, so its kernels are shared with all that differ only in numbers,
  /// and its memory is recycled.
  bool flat = false;
};

/// Runs the passes of a plan over one rank's blocks. It borrows the graph and the plan.
class Executor {
 public:
  Executor(const Graph& graph, const PassPlan& plan) : values(graph, plan) {}
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// Ranks of one architecture can share what one of them compiled. A pass that was not loaded
  /// compiles at its first launch.
  [[nodiscard]] virtual int architecture() const { return 0; }
  virtual std::string compile(std::size_t /*pass*/) { return {}; }
  virtual void load(std::size_t /*pass*/, const std::string& /*binary*/) {}

  /// Whether it evaluates the last pass's results too. It then hands over no record: to collect the
  /// last pass gives `values` a table.
  [[nodiscard]] virtual bool evaluates() const { return false; }

  /// Launches come between these two, and so may the caller's own work on the stream. Each of the
  /// queue's slots has records of its own.
  virtual void begin(int slot, void* stream) = 0;
  virtual void end() {}
  virtual void launch(std::size_t pass, const Blocks& blocks, std::span<const double> inputs) = 0;
  /// Copies this rank's record and returns true. If the pass has not finished, it waits or returns
  /// false.
  virtual bool collect(std::size_t pass, int slot, bool wait, std::span<Word> record) = 0;

  Values values;
};

}  // namespace onepass::detail
