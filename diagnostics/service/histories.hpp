#pragma once
// Advances the time functions of a running service. On a single GPU, the entries of the large ones
// stay in its memory, and advance with the sample's last kernel. The host advances all others.

#include <map>
#include <span>

#include "diagnostics/schedule/sampler_state.hpp"
#include "diagnostics/service/diagnostic_set.hpp"
#include "reductions/plan/compiled_passes.hpp"
#include "reductions/runtime/shared_maps.hpp"

namespace onepass::detail {

/// `keep` always says what a sample is to each output.
class Histories {
 public:
  /// It borrows all three.
  Histories(const Definitions& definitions, const DiagnosticSet& set, SamplerState& state)
      : definitions_(definitions), set_(set), state_(state) {}

  [[nodiscard]] History& of(NodeId id) const {
    return state_.histories.at(definitions_.history_key(id));
  }

  [[nodiscard]] bool is_on_gpu(NodeId id) const { return resident_.contains(id); }

  /// Copies to the GPU those of a table's resident histories that are not there yet.
  void send_to_gpu(const Table& table);
  /// Brings the state up to date with the GPU. No sample may be under way.
  void fetch_from_gpu() const;
  /// The same, and they are then the host's again.
  void leave_gpu();

  /// A sample is submitted between these two, which keep samples in order on any streams.
  void begin(CompiledPasses& compiled, const Instant& now, std::span<const Keep> keep,
             void* stream);
  void end(void* stream);
  /// Evaluates what is left of a finished sample, with the time functions that are the host's. It
  /// is collective if maps are shared out.
  void finish(Values& values, std::span<const double> inputs, const Instant& now,
              std::span<const Keep> keep, Gatherer& gatherer) const;

 private:
  struct Resident {
    Allocation entries;
    Allocation batches;
    Allocation durations;
  };

  /// The time function whose history a node reads: the node itself, or its operand.
  [[nodiscard]] NodeId owner_of(NodeId id) const;
  [[nodiscard]] TimeStep take(NodeId id, const Instant& now, std::span<const Keep> keep) const;

  const Definitions& definitions_;
  const DiagnosticSet& set_;
  SamplerState& state_;
  std::map<NodeId, Resident> resident_;
  std::unique_ptr<Marker> last_sample_;
};

}  // namespace onepass::detail
