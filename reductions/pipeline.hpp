#pragma once
// Samples in flight: kernel, then all-reduce, then delivery, each overlapping the caller's work.

#include <array>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "reductions/communicator.hpp"
#include "reductions/kernel.hpp"
#include "reductions/values.hpp"

namespace onepass::detail {

/// A plan with its kernels and buffers. Running it allocates nothing.
class Job {
 public:
  /// Collective. `backend` is cpu or cuda.
  Job(MPI_Comm comm, const Graph& graph, Plan plan, Backend backend,
      const std::vector<Type>& types);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  Values& values() { return values_; }

 private:
  friend class Pipeline;

  struct Stage {
    std::unique_ptr<Kernel> kernel;
    /// The whole record as one element, because MPI may hand an operator any run of elements.
    MPI_Datatype type = MPI_DATATYPE_NULL;
    std::array<std::vector<Word>, queue_depth> records;
  };

  Plan plan_;
  Values values_;
  std::vector<Stage> stages_;
};

/// Ranks notice at different moments that a sample is complete, so a failure on one is never thrown
/// when it happens. It travels in the next record, and all ranks throw it in the same call: the
/// first that must wait for that record.
class Pipeline {
 public:
  /// Called on every rank, in order of submission, when a job's values have all their records.
  using Deliver = std::function<void(int slot)>;

  Pipeline(const Communicator& comm, Deliver deliver);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  /// Collective. Runs all passes but the last, waits if the queue is full, and returns the slot
  /// that launch() will use for the last pass.
  int begin(Job& job, const Blocks& blocks, std::span<const double> inputs, void* stream);
  /// Collective. Queues the last pass of the job just begun.
  void launch(Job& job, const Blocks& blocks, std::span<const double> inputs, void* stream);
  /// Advances whatever can advance without waiting.
  void poll();
  /// Collective. Waits for everything submitted.
  void drain();
  /// Collective. Drains, then throws any failure that has not yet travelled.
  void settle();
  /// Notes a failure of this rank.
  void fail(std::exception_ptr error);

  [[nodiscard]] bool idle() const { return delivered_ == submitted_; }
  /// Whether a failure has been thrown.
  [[nodiscard]] bool broken() const { return broken_; }

 private:
  struct Entry {
    Job* job = nullptr;
    int pass = 0;
    bool launched = false;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  void enqueue(Job& job, int pass, const Blocks& blocks, std::span<const double> inputs,
               void* stream);
  bool start_next(bool wait);
  bool deliver_next(bool wait);
  void wait_until(std::uint64_t count);
  void throw_failure();

  const Communicator& comm_;
  Deliver deliver_;
  MPI_Op merge_ = MPI_OP_NULL;
  std::array<Entry, queue_depth> entries_;
  /// Counts of passes; entry n has slot n % queue_depth.
  std::uint64_t submitted_ = 0;
  std::uint64_t started_ = 0;
  std::uint64_t delivered_ = 0;
  std::optional<std::uint64_t> first_failed_;
  std::exception_ptr failure_;
  bool broken_ = false;
};

}  // namespace onepass::detail
