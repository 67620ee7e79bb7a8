#pragma once
// rate, time_mean and time_integral: functions of an output's rows.

#include <cstdint>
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

/// What one such node remembers of earlier rows.
struct History {
  bool started = false;
  double first_time = 0;
  double time = 0;
  std::vector<double> values;
  std::vector<double> integrals;

  /// The node's values at `now`. They become part of the history only if `keep` is set.
  void advance(const Node& node, const Clock& now, std::span<const double> operand,
               std::span<double> result, bool keep);
};

}  // namespace onepass::detail
