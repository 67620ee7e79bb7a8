#pragma once
// A step is one thing that a plan does: a pass, an exchange, a transform, a sort or an all-reduce.
// To add a kind, derive from Step in a file of its own, and add it to a plan with Plan::add().

#include <span>
#include <string>
#include <vector>

#include "reductions/base/portable.hpp"
#include "reductions/plan/buffer.hpp"

namespace onepass::detail {

/// What must be the same on every rank for a run. The all-reduce compares it.
struct Stamp {
  Word step = 0;
  double time = 0;
  Bits request = 0;  ///< Tells apart all that a rank may ask for, and so the layouts of records.
  Bits inputs = 0;   ///< A hash of the parameters and times that the run reads.
};

/// One run of a plan.
struct Run {
  std::span<const double> inputs = {};  ///< Valid only until the run has been submitted.
  void* stream = nullptr;
  Stamp stamp = {};
  bool caller_waits = false;  ///< The caller will wait for this run before it returns to its host.
  bool delivers = false;      ///< The runner is to hand over its results when it has finished.

  // The runner sets these.
  int slot = 0;         ///< Its place in the queue. Runs that are under way have different ones.
  bool failed = false;  ///< This rank has failed, so a step must do nothing but keep others going.
};

/// A line in the description of a plan, such as "pass 1 over the cells: reads u; gathers 2 sums".
struct Activity {
  std::string kind;
  std::string extent;
  std::vector<const Buffer*> reads = {};
  std::vector<const Buffer*> writes = {};
  std::string gathers = {};
  const Buffer* scratch = nullptr;  ///< Memory that it needs only while it runs.
};

class Step {
 public:
  enum class Timing {
    /// Starts when the run is submitted. After a failure it is skipped.
    queued,
    /// The same, but it runs even after a failure, because other ranks wait for its messages.
    collective,
    /// Needs the results of queued work on the host, so it may be left for a later call. Such steps
    /// finish one at a time, in the order of their runs.
    deferred,
  };

  enum class Outcome {
    done,
    pending,
    halted,  ///< Some rank has failed, and all now know it.
  };

  explicit Step(Timing when = Timing::queued) : timing(when) {}
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  /// Acquires what it needs to run, and may settle the size of its scratch. A plan that is only
  /// described never calls this.
  virtual void prepare() {}
  /// The work of a step that is not deferred.
  virtual void start(const Run& /*run*/) {}
  /// The work of a deferred step. It is called until it is no longer pending, which it may be only
  /// if it is not told to `wait`.
  virtual Outcome finish(const Run& /*run*/, bool /*wait*/) { return Outcome::done; }

  const Timing timing;
  /// What it does, and every buffer that it uses. The workspace takes their lifetimes from this.
  std::vector<Activity> activities;
};

}  // namespace onepass::detail
