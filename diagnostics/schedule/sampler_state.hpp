#pragma once
// All that a service carries from one sample to the next, and its saved form.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "diagnostics/schedule/field_history.hpp"
#include "diagnostics/schedule/history.hpp"
#include "diagnostics/schedule/schedule_state.hpp"

namespace onepass::detail {

/// What an output's last sample computed, if averages were gathered since its last scheduled row.
/// If the service is closed before another row, these values make the last one.
struct UnwrittenRow {
  std::optional<Clock> clock;                         ///< None if there is no such sample.
  std::map<std::uint64_t, EntryList<double>> values;  ///< By key_of() each diagnostic.
};

struct OutputState : ScheduleState {
  /// The last scheduled row that was written. A selective schedule leaves some out. A trigger has
  /// one only if it fired at its last scheduled step.
  std::optional<Clock> last_written;
  UnwrittenRow unwritten;
  std::string identity;  ///< Empty if the sink has none.
};

/// The numbers that define a grid, by the names that a message gives them.
using GridRecord = std::map<std::string, std::vector<double>>;

struct SamplerState {
  GridRecord grid;                             ///< Empty in states of version 1.
  std::optional<Instant> clock;                ///< Of the furthest step that was sampled.
  std::map<std::string, OutputState> outputs;  ///< By the name of the sink.
  std::map<std::uint64_t, History> histories;
  std::map<std::uint64_t, FieldHistory> field_histories;
  /// The ratios of refinement, three for each level, in whose indices their arrays lie.
  std::vector<double> refinement;
  /// The histories that were begun, and then left out of a resumed run.
  std::set<std::uint64_t> lapsed;
  std::optional<std::uint64_t> stopped_by;  ///< The signature of the condition that held.
  std::string snapshot_id;  ///< Tells this run's snapshots from another's. Empty if it has none.
};

/// Lines of text, with doubles as the hexadecimal of their bits and a checksum last. Checkpoints
/// keep this, so every later release must read versions 1 and 2. Of a list that is shared out, it
/// has only the shape: see shared_state.hpp.
std::string serialise(const SamplerState& state);
/// Throws InputError if the text is damaged or of a later version.
SamplerState deserialise(std::string_view text);

}  // namespace onepass::detail
