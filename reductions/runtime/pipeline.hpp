#pragma once
// Samples in flight: kernel, then all-reduce, then delivery, each overlapping the caller's work.

#include <array>
#include <exception>
#include <functional>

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
/// first that must wait for that record. So it is with ranks that disagree. One all-reduce is under
/// way at a time, so that none follows such news. Every later call that waits throws it again.
class Pipeline {
 public:
  /// Called on every rank, in order of submission, when a job's values have all their records.
  using Deliver = std::function<void(int slot)>;

  /// The first record of every job is padded to `padding` words.
  Pipeline(const Communicator& comm, Word padding, Deliver deliver);

  /// Makes room for a job's records. The pipeline must be idle.
  void admit(const Job& job);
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
  bool halted_ = false;  ///< At entry `delivered_`.
  std::exception_ptr failure_;
  std::exception_ptr thrown_;
};

}  // namespace onepass::detail
