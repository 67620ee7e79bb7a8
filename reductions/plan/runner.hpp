#pragma once

#include <array>
#include <exception>
#include <functional>

#include "reductions/base/tuning.hpp"
#include "reductions/plan/workspace.hpp"

namespace onepass::detail {

/// Executes plans. Submitting a run starts its steps in order, but leaves those at its end that
/// need results on the host. So a GPU can work on a few runs while the caller goes on, and later
/// calls finish them.
///
/// What a step throws is noted as this rank's failure, and thrown by the next call that waits. On
/// several ranks, a CollectiveRunner first lets the others know.
class Runner {
 public:
  /// Called with the slot of a run that `delivers`, when all its steps are done.
  using Deliver = std::function<void(int slot)>;

  explicit Runner(Workspace& workspace, Deliver deliver = {})
      : workspace_(workspace), deliver_(std::move(deliver)) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  virtual ~Runner() = default;

  /// Waits if the queue is full, and returns the slot of the next run.
  int next_slot();
  /// The workspace must have admitted the plan, which must live until the run is done.
  void submit(Plan& plan, const Run& run);
  /// Finishes whatever can be finished without waiting.
  void poll();
  /// Waits for all runs.
  void drain() { wait_until(submitted); }
  /// Submits a run and waits for it. After a failure, which it throws, the runner can be used
  /// again.
  void run_now(Plan& plan, const Run& run);

  /// Notes a failure of this rank.
  void fail(std::exception_ptr error);
  /// Does the work unless this rank has failed, and notes what it throws.
  void attempt(const auto& work) {
    try {
      if (!failure) work();
    } catch (...) {
      fail(std::current_exception());
    }
  }
  /// Forgets a failure that has been thrown, and the runs that it stopped.
  void recover();

  /// Whether nothing is left to wait for.
  [[nodiscard]] bool idle() const { return finished == submitted || halted; }
  /// Whether a failure has been thrown. Every later call that waits throws it again.
  [[nodiscard]] bool broken() const { return thrown_ != nullptr; }

 protected:
  /// Called first for each run. If it throws, the run is not submitted.
  virtual void on_submit(int /*slot*/) {}
  /// Whether a run, by its number, has to be done before the next may start.
  [[nodiscard]] virtual bool must_finish(std::uint64_t number) const {
    return number + tuning::queue_depth <= submitted;
  }
  /// Throws what has halted the runner.
  virtual void throw_cause() { std::rethrow_exception(failure); }
  [[noreturn]] void throw_failure();

  // Runs are numbered from 0, and run n has the slot n % queue_depth.
  std::uint64_t submitted = 0;
  std::uint64_t finished = 0;
  /// How many the caller has had to wait for. Unlike `finished`, that is the same on every rank.
  std::uint64_t awaited = 0;
  bool halted = false;  ///< At the run numbered `finished`.
  std::exception_ptr failure;

 private:
  struct Entry {
    Plan* plan = nullptr;
    Run run;
    std::size_t next_deferred = 0;  ///< The first deferred step that is not done, or the end.
    bool started = false;           ///< All its other steps have been.

    void skip_to_deferred();
  };

  /// Takes the oldest run a step further, or returns false.
  bool advance(bool wait);
  void wait_until(std::uint64_t count);

  Workspace& workspace_;
  Deliver deliver_;
  std::array<Entry, tuning::queue_depth> entries_;
  std::exception_ptr thrown_;
};

}  // namespace onepass::detail
