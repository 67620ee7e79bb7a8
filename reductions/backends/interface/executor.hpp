#pragma once
// How a back end runs passes.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "reductions/passes/patches.hpp"
#include "reductions/passes/values.hpp"

namespace onepass::detail {

/// What the blocks are like, on all ranks. Kernels are tuned for that, but work on any blocks.
struct BlockShape {
  Index3 cells{};                    ///< The most along each axis.
  std::array<int, 3> axes{0, 1, 2};  ///< As axes_by_stride() gives them.
};

/// What a back end must know, beyond the plan, to compile the passes.
struct Target {
  std::vector<Type> types;  ///< Of all fields.
  /// Whether a pass can hand its results to the next without the host, because there are no other
  /// ranks' records to merge.
  bool device_resident = false;
  /// Whether each field is a plain array along x from cell 0, and nothing has keys or shifts. Such
  /// a plan may run only once. So it shares its kernels with all plans that differ only in their
  /// constants, and its memory is recycled.
  bool flat = false;
  BlockShape shape = {};
};

/// Runs the passes of a plan over one rank's blocks. It borrows the graph and the plan.
class Executor {
 public:
  Executor(const Graph& graph, const PassPlan& plan)
      : values(graph, plan), time_steps(plan.table.resident.size()) {}
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  /// Ranks of one architecture can share what one of them compiled. A pass that was not loaded
  /// compiles at its first launch.
  [[nodiscard]] virtual int architecture() const { return 0; }
  virtual std::string compile(std::size_t /*pass*/) { return {}; }
  virtual void load(std::size_t /*pass*/, const std::string& /*binary*/) {}

  /// Whether it takes the records as they are, for lack of other ranks. collect() then copies no
  /// record. It shows `values` where a CPU has them or, for a GPU's last pass, the finished table.
  [[nodiscard]] virtual bool evaluates() const { return false; }

  /// A sample's launches come between begin() and end(), and so may the caller's own work on the
  /// stream. Each slot of the queue has records of its own.
  virtual void begin(int slot, void* stream) = 0;
  virtual void end() {}
  virtual void launch(std::size_t pass, const Blocks& blocks, std::span<const double> inputs) = 0;
  /// Copies this rank's record and returns true. If the pass has not finished, it waits or returns
  /// false.
  virtual bool collect(std::size_t pass, int slot, bool wait, std::span<Word> record) = 0;

  Values values;
  /// One for each of the table's resident time functions. The caller sets them before each sample.
  std::vector<TimeStep> time_steps;
  /// The caller sets it before the launch of a pass that shares out maps, for the same blocks.
  const PatchRecord* patches = nullptr;
};

}  // namespace onepass::detail
