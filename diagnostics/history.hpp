#pragma once
// rate, time_mean and time_integral: functions of an output's samples.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "diagnostics/call.hpp"
#include "onepass/schedule.hpp"

namespace onepass::detail {

enum class OverRows : std::uint8_t { rate, mean, integral };

/// A stateful node. Nodes of different owners are never merged, so each may have its own output.
Translation time_function(Call& call, OverRows kind);
OverRows kind_of(const Node& node);
int owner_of(const Node& node);
/// Whether it starts anew after each row.
bool resets(const Node& node);

/// What a moment is to the node's own output, and so what stays of it in the history.
enum class Keep : std::uint8_t { nothing, sample, row };

/// What one such node remembers of earlier samples.
struct History {
  bool started = false;
  double first_time = 0;
  double time = 0;  ///< Of the last sample, as the rest is.
  std::vector<double> values;
  std::vector<double> totals;             ///< The integrals since `first_time`, or the rates.
  std::optional<std::int64_t> step = {};  ///< The first release did not save it, nor the rates.

  /// The node's values at `now`.
  void advance(const Node& node, const Clock& now, std::span<const double> operand,
               std::span<double> result, Keep keep);
};

}  // namespace onepass::detail
