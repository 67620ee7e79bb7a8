#pragma once
// Samples in flight: kernel, then all-reduce, then delivery, each overlapping the caller's work.

#include <array>
#include <deque>
#include <exception>
#include <functional>
#include <optional>

#include "reductions/runtime/all_reduce.hpp"
#include "reductions/runtime/job.hpp"
#include "reductions/runtime/spectra.hpp"

namespace onepass::detail {

/// What a job runs on.
struct Sample {
  const Blocks& blocks;
  std::span<const double> inputs;
  void* stream;
  Stamp stamp;
  bool waits = false;          ///< The caller is about to drain the pipeline.
  Spectra* spectra = nullptr;  ///< For a job that takes any.
};

/// Ranks notice at different moments that a sample is complete, so a failure on one is never thrown
/// when it happens. It travels with the next record, and all ranks throw it in the same call: the
/// first that must wait for that record. The same holds when ranks disagree. Only one all-reduce
/// runs at a time, so when one brings news of a failure, no rank has started another that would
/// hang. Every later call that waits throws the failure again.
///
/// An error that spoils no record, such as that of a sink, is reported instead. It travels in the
/// same way, but is thrown only once, and the pipeline goes on working.
class Pipeline {
 public:
  /// Called on every rank, in order of submission, when a job's values have all their records.
  using Deliver = std::function<void(int slot)>;

  /// The first record of every job is padded to `padding` words.
  Pipeline(const Communicator& comm, Word padding, Deliver deliver);

  /// Makes room for a job's records. The pipeline must be idle.
  void admit(const Job& job);
  /// Counts a step of the host, whether or not it submits anything. On several ranks, a submission
  /// waits for those that are as many steps old as the queue is long. So news of a failure need not
  /// wait for the queue to fill when samples are rare.
  void count_step() { ++steps_; }
  /// Collective. Waits if the queue is full, and returns the slot of the next submission.
  int next_slot();
  /// Collective. Queues a job's last pass. It waits for the others unless the executor feeds them.
  void submit(Job& job, const Sample& sample);
  /// Collective. The same for a job that has no results, and so leaves the pipeline idle.
  void run(Job& job, const Sample& sample);
  /// Advances whatever can advance without waiting.
  void poll();
  /// Polls until idle, but gives up on ranks that do not come within two seconds.
  void linger();
  /// Collective. Waits for everything submitted.
  void drain() { wait_until(submitted_); }
  /// Collective. Drains, and throws any failure that has not yet travelled. It goes before any
  /// blocking collective call, which would hang if the ranks disagreed.
  void meet(const Stamp& stamp);
  /// In place of a sample that this rank cannot take. If all ranks refuse within a short time, it
  /// throws the error and goes on working; otherwise it is a failure.
  void refuse(Stamp stamp, const std::exception_ptr& error);
  /// Notes a failure of this rank.
  void fail(std::exception_ptr error);
  /// Does the work unless this rank has failed, and notes what it throws.
  void attempt(const auto& work) {
    try {
      if (!failure_) work();
    } catch (...) {
      fail(std::current_exception());
    }
  }
  /// Notes an error of this rank that does not stop the pipeline.
  void report(std::exception_ptr error) { reports_.push_back(std::move(error)); }
  /// Whether every rank knows of an error that has not been thrown. It is the same on every rank.
  [[nodiscard]] bool has_news() const;
  /// Collective. Drains and throws that error, if there is one.
  void throw_news();
  /// Forgets a failure that has been thrown.
  void recover();

  /// Whether nothing is left to wait for.
  [[nodiscard]] bool idle() const { return delivered_ == submitted_ || halted_; }
  /// On this rank.
  [[nodiscard]] bool has_failed() const { return failure_ != nullptr; }
  /// Whether a failure has been thrown.
  [[nodiscard]] bool broken() const { return thrown_ != nullptr; }

 private:
  struct Entry {
    Job* job = nullptr;  ///< Null for an envelope alone.
    Stamp stamp;
    bool waits = false;
    int job_slot = 0;
    std::uint64_t step = 0;   ///< As count_step() counts them.
    std::size_t reduced = 0;  ///< Passes.
  };

  Entry& push(Job* job, const Stamp& stamp, bool waits);
  /// Completes one all-reduce of the oldest entry, or returns false.
  bool advance(bool wait);
  void wait_until(std::uint64_t count);
  [[noreturn]] void throw_failure();

  const Communicator& comm_;
  Deliver deliver_;
  AllReduce all_reduce_;
  /// Entry n has slot n % queue_depth.
  std::array<Entry, tuning::queue_depth> entries_;
  std::uint64_t submitted_ = 0;
  std::uint64_t delivered_ = 0;
  /// How many entries every rank has had to wait for. This one may have delivered more.
  std::uint64_t awaited_ = 0;
  std::uint64_t steps_ = 0;
  std::deque<std::exception_ptr> reports_;
  std::optional<std::uint64_t> reported_in_;  ///< The first entry that brought a report.
  bool halted_ = false;                       ///< At entry `delivered_`.
  std::exception_ptr failure_;
  std::exception_ptr thrown_;
};

}  // namespace onepass::detail
