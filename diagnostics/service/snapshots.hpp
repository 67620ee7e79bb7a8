#pragma once
// A service's sets of snapshots. Each has a trigger, and its fields are computed as stores.

#include <exception>
#include <list>
#include <map>
#include <memory>

#include "diagnostics/schedule/instant.hpp"
#include "diagnostics/service/snapshot_sink.hpp"
#include "onepass/service.hpp"
#include "reductions/backends/interface/device.hpp"

namespace onepass::detail {

class Communicator;
class Definitions;
class Fields;
class Sampler;
struct Requests;
struct SamplerState;

/// Runs `first`, and then `second` even if that threw. The earlier error is the one thrown.
template <class First, class Second>
void whatever_happens(const First& first, const Second& second) {
  std::exception_ptr failure;
  try {
    first();
  } catch (...) {
    failure = std::current_exception();
  }
  try {
    second();
  } catch (...) {
    if (!failure) throw;
  }
  if (failure) std::rethrow_exception(failure);
}

/// What a snapshot is to hold.
struct SnapshotRequest {
  std::vector<Snapshot::Field> fields;  ///< Of any shape. If there are none, the stored fields.
  Type type = Type::float64;
};

/// If one set fails, the others still have their turn, and then the first error is thrown.
class Snapshots {
 public:
  /// Service::store(), except that it throws no earlier error of a sink, and works after close().
  using Store = std::function<void(const Expression&, std::span<const View>, const Clock&, void*)>;

  /// It borrows these parts of a service.
  Snapshots(const Communicator& comm, const Requests& requests, Fields& fields,
            const SamplerState& restored, const std::unique_ptr<Sampler>& sampler, Store store);

  /// Adds a set, and a trigger of the sink's name. Not collective.
  void add(Service& service, std::unique_ptr<SnapshotSink> sink, SnapshotRequest request,
           const Schedule& schedule, const std::optional<Schedule>& samples);
  /// At a reload, shares the open files of the sets that go on, and takes those of the host too.
  void follow(const Snapshots& earlier);
  /// Forgets the sets that it shares with another service, and leaves their files open.
  void let_go_of_shared();
  /// Collective. Writes a snapshot that no schedule asks for, and waits for it. If a set has the
  /// sink's name, the snapshot joins that set, whose fields are then the default.
  void write_now(Service& service, std::unique_ptr<SnapshotSink> sink, SnapshotRequest request,
                 const Clock& now, void* stream);

  /// One line for each thing that ranks must agree on.
  [[nodiscard]] std::string manifest() const;
  /// Checks the fields, and counts what they need in the summary.
  void plan(Service& service, const Definitions& definitions, const Options& options,
            PlanSummary& summary);
  /// Collective. Checks the fields and claims the files of the sets that are new. It changes no
  /// file, so it comes before the outputs are opened.
  void claim(Service& service, const Definitions& definitions, Sums sums);
  /// Collective. Opens the sets that are new, once the sampler is there.
  void open();

  /// Collective. Begins the snapshots that are due at the step last sampled. `ends` says that the
  /// run ends there, so that sets which are not selective get a closing snapshot.
  void write_due(Service& service, bool ends, void* stream);
  /// Collective. What follows each sample, even one that threw, unless the host drives them.
  void follow_sample(Service& service, bool ends, void* stream);
  /// These are collective, and do for every set what SnapshotSink says.
  void poll();
  void finish();
  void close();

  [[nodiscard]] bool empty() const { return sets_.empty(); }
  /// Whether a snapshot of this step or of an earlier one has yet to appear.
  [[nodiscard]] bool is_under_way(std::int64_t step) const;
  /// How many of this run's snapshots were set aside when the sets were opened.
  [[nodiscard]] int removed() const { return removed_; }
  /// For a host whose state may be from before the sample of the step at which it resumes. `id` is
  /// from a checkpoint of release 0.2, whose saved state lacks it, and is otherwise empty.
  void resume_at(const Clock& now, const std::string& id) {
    resumed_at_ = {now.step, now.time};
    run_id_ = id;
  }

  /// The host calls write_due(), poll(), finish() and close() itself, so that it can order its own
  /// files among the snapshots. It must not let a saved state reach the disk before them.
  bool is_driven_by_host = false;

 private:
  struct Set {
    std::shared_ptr<SnapshotSink> sink;
    SnapshotRequest request;
    std::optional<Schedule> schedule;  ///< None if only write_now() adds to it.
    std::vector<Snapshot::Field> scalars = {};
    bool is_claimed = false;
    bool is_open = false;
    std::optional<std::int64_t> served = {};  ///< The last step that needs no further snapshot.
  };

  [[nodiscard]] std::vector<Snapshot::Field> scalars_of(Service& service,
                                                        const SnapshotRequest& request) const;
  void open(Set& set, const SnapshotSink::Moment& through);
  [[nodiscard]] SnapshotSink::Moment kept_through(const Set& set) const;
  [[nodiscard]] bool has_fired(const Set& set, const Instant& now) const;
  enum class Reason { scheduled, closing, asked };
  void write(Set& set, std::span<const Snapshot::Field> fields, Type type, const Clock& now,
             Reason reason, Service& service, void* stream);
  /// Room for one field, as a view of each of the host's blocks.
  std::vector<View> make_room();
  void each(const std::function<void(Set&)>& work);

  const Communicator& comm_;
  const Requests& requests_;
  Fields& fields_;
  const SamplerState& restored_;
  const std::unique_ptr<Sampler>& sampler_;
  Store store_;
  std::string run_id_;
  std::optional<SnapshotSink::Moment> resumed_at_;
  Allocation room_;
  std::pair<Backend, std::size_t> room_is_{};
  /// The step of each set's last snapshot. It outlasts the set.
  std::map<std::string, std::optional<std::int64_t>> newest_;
  int removed_ = 0;
  std::list<Set> sets_;
};

}  // namespace onepass::detail
