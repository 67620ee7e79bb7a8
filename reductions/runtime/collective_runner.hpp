#pragma once

#include <deque>
#include <optional>

#include "reductions/plan/compiled_passes.hpp"
#include "reductions/plan/runner.hpp"
#include "reductions/runtime/all_reduce.hpp"

namespace onepass::detail {

/// A runner on each rank of a communicator. All ranks submit the same plans in the same order.
///
/// Ranks notice at different moments that a run is complete, so a failure on one rank is not thrown
/// when it happens. It travels with the next all-reduce, and all ranks throw it in the same call:
/// the first that has to wait for that all-reduce. The same holds when the ranks' stamps disagree.
/// Only one all-reduce runs at a time, so when one reports a failure, no rank has started another
/// that would hang.
///
/// An error that spoils no result, such as that of a sink, is reported instead. It travels in the
/// same way, but is thrown only once, and the runner goes on working.
class CollectiveRunner final : public Runner {
 public:
  /// The first all-reduce of every plan has room for a record of `padding` words, so that ranks
  /// which submit different plans by mistake still meet there, and find out.
  CollectiveRunner(const Communicator& comm, Workspace& workspace, Word padding,
                   Deliver deliver = {});

  /// The step that merges a pass's record over the ranks. Without `passes` it sends no record, and
  /// only carries the news of failures. The runner must be idle when the step is prepared.
  std::shared_ptr<Step> all_reduce(CompiledPasses* passes = nullptr, std::size_t pass = 0);

  /// Counts a step of the host, whether or not it submits anything. On several ranks, a submission
  /// waits for those that are as many steps old as the queue is long. So news of a failure need not
  /// wait for the queue to fill when samples are rare.
  void count_step() { ++host_steps_; }
  /// Collective. Waits for all runs, and throws any failure that has not yet travelled. It goes
  /// before any blocking collective call, which would hang if the ranks disagreed.
  void meet(const Stamp& stamp);
  /// Polls until idle, but gives up on ranks that do not come within two seconds.
  void linger();
  /// Takes the place of a run that this rank cannot make. If all ranks refuse within a short time,
  /// it throws the error and goes on working. Otherwise the error is a failure.
  void refuse(Stamp stamp, const std::exception_ptr& error);

  /// Notes an error of this rank that does not stop the runner.
  void report(std::exception_ptr error) { reports_.push_back(std::move(error)); }
  /// Collective. If every rank knows by now of an error that has not been thrown, this throws it.
  void throw_news();

  /// Has the next all-reduces tell every rank that something is to be done.
  void announce() { announces_ = true; }
  /// Whether every rank knows of that by now. All ranks get the same answer.
  [[nodiscard]] bool is_announced() const {
    return comm_.size() == 1 ? announces_ : announced_in_ && *announced_in_ < awaited;
  }
  /// Every rank must call it, while the runner is idle.
  void forget_announcements() {
    announces_ = false;
    announced_in_.reset();
  }

 private:
  class AllReduceStep;

  void on_submit(int slot) override;
  [[nodiscard]] bool must_finish(std::uint64_t number) const override;
  void throw_cause() override;

  const Communicator& comm_;
  AllReduce all_reduce_;
  Plan meeting_;
  std::uint64_t host_steps_ = 0;
  std::array<std::uint64_t, tuning::queue_depth> submitted_at_{};  ///< The host's step, by slot.
  std::deque<std::exception_ptr> reports_;
  std::optional<std::uint64_t> reported_in_;  ///< The first run that brought news of a report.
  bool announces_ = false;
  std::optional<std::uint64_t> announced_in_;
};

}  // namespace onepass::detail
