#pragma once
// The time functions, such as rate and time_mean, which are functions of an output's samples.

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "diagnostics/language/call.hpp"
#include "diagnostics/schedule/entry_list.hpp"
#include "diagnostics/schedule/instant.hpp"

namespace onepass::detail {

struct NamedTimeFunction {
  const char* name;
  TimeFunction::Kind kind;
  const char* cell_methods = nullptr;  ///< What the CF conventions call it, if anything.
};

constexpr std::array<NamedTimeFunction, 7> named_time_functions{{
    {"rate", TimeFunction::Kind::rate},
    {"time_mean", TimeFunction::Kind::mean, "time: mean"},
    {"time_integral", TimeFunction::Kind::integral, "time: sum"},
    {"time_min", TimeFunction::Kind::minimum, "time: minimum"},
    {"time_max", TimeFunction::Kind::maximum, "time: maximum"},
    {"time_variance", TimeFunction::Kind::variance, "time: variance"},
    {"time_error", TimeFunction::Kind::error},
}};

/// Translates a call of a time function.
Translation time_function(Call& call, TimeFunction::Kind kind);

/// The time functions that these nodes are computed from, in rising order.
std::vector<NodeId> time_functions_in(const Graph& graph, std::vector<NodeId> roots);

/// What a step is to a time function's output. The history keeps only its samples and its rows.
enum class Keep : std::uint8_t { nothing, sample, row };

/// What one time function remembers of earlier samples.
struct History {
  using Entry = HistoryEntry;

  bool started = false;
  double first_time = 0;
  double time = 0;                        ///< Of the last sample.
  std::optional<std::int64_t> step = {};  ///< Likewise. The first release did not save it.
  EntryList<Entry> entries = {};
  EntryList<Batches> batches = {};     ///< Only an error has them.
  std::vector<double> durations = {};  ///< As in TimeStep. They are not saved.

  /// Where the period begins that a row at this time would cover. Ask before take().
  [[nodiscard]] double start_for(double now) const { return started ? first_time : now; }
  /// Notes a sample, and returns the step that must then be applied to every entry.
  TimeStep take(const Node& node, const Instant& now, Keep keep);
};

}  // namespace onepass::detail
