#pragma once
// Where a set of snapshots goes. The service decides when one is due, and computes its fields.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "onepass/service.hpp"
#include "reductions/mesh/mesh.hpp"

namespace onepass::detail {

/// The fields of one step, on this rank's cells.
struct Snapshot {
  /// A scalar. A vector U has become U_0, U_1 and so on.
  struct Field {
    std::string name;
    Expression value;
    std::optional<FieldPeriod> period = {};  ///< If it is a statistic over time.
  };

  Clock clock;
  bool closing = false;  ///< It was not due, and is written because the run ends.
  /// The host has more steps to take, so memory for a copy of all fields saves it a wait.
  bool host_goes_on = false;
  Type type = Type::float64;
  std::span<const Field> fields;
  const Blocks& pieces;         ///< The parts of this rank's blocks that nothing finer covers.
  std::span<const int> levels;  ///< One for each piece.
  Backend backend = Backend::cpu;
  void* stream = nullptr;
  /// Collective. Queues a field on the stream, and gives doubles for each piece in the back end's
  /// memory. All fields share that memory.
  std::function<std::vector<View>(const Field& field)> evaluate;
};

/// Unlike a Sink, it works on every rank. Methods that are not queries are collective, and throw on
/// all ranks or on none. A failure costs only the snapshot that met it.
class SnapshotSink {
 public:
  /// What open() found of this run's snapshots.
  struct Found {
    std::optional<std::int64_t> newest;  ///< The step of the last that was kept.
    int removed = 0;                     ///< How many left the set.
  };

  /// Where a run stands. A snapshot of that step is of another moment if its time differs.
  struct Moment {
    std::int64_t step = -1;
    std::optional<double> time = {};
  };

  SnapshotSink() = default;
  SnapshotSink(const SnapshotSink&) = delete;
  SnapshotSink& operator=(const SnapshotSink&) = delete;
  virtual ~SnapshotSink() = default;

  /// Identifies the set in messages and in a saved state.
  [[nodiscard]] virtual std::string name() const = 0;
  /// Throws InputError if open() would be refused, and changes nothing. The mesh outlives the sink.
  virtual void claim(const Mesh& mesh) = 0;
  /// Keeps what an unbroken run with this id would have written up to that moment, and sets
  /// the rest aside. An empty id is replaced by a new one.
  virtual Found open(std::string& run_id, const Moment& through) = 0;
  /// Comes after finish(), and returns once the fields are copied.
  virtual void write(const Snapshot& snapshot) = 0;
  /// Whether the last snapshot has yet to appear.
  [[nodiscard]] virtual bool is_under_way() const = 0;
  /// Lets that snapshot make progress, without waiting for the disk.
  virtual void poll() = 0;
  /// Waits until it has appeared.
  virtual void finish() = 0;
  /// Comes after finish(), and completes the list.
  virtual void close() = 0;
};

}  // namespace onepass::detail
