#pragma once
// rate, time_mean and time_integral: functions of an output's samples.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "diagnostics/language/call.hpp"
#include "diagnostics/schedule/instant.hpp"

namespace onepass::detail {

/// Translates a call of one of them.
Translation time_function(Call& call, TimeFunction::Kind kind);

/// The time functions that these nodes are computed from, in rising order.
std::vector<NodeId> time_functions_in(const Graph& graph, std::vector<NodeId> roots);

/// What a moment is to the node's own output, and so what stays of it in the history.
enum class Keep : std::uint8_t { nothing, sample, row };

/// A running sum that carries its own rounding error, and so does not drift.
struct RunningSum {
  double rounded = 0;
  double error = 0;

  void add_product(double a, double b);
  [[nodiscard]] double divided_by(const RunningSum& divisor) const;
};

/// What one time function remembers of earlier samples.
struct History {
  /// What it remembers of one entry of its operand.
  struct Entry {
    /// Whether `value` is set. A mean or integral keeps the last sample's, and a rate keeps that of
    /// the last sample that had one.
    bool has_value = false;
    double value = 0;
    double time = 0;        ///< Of `value`.
    RunningSum total = {};  ///< The integral since `first_time`, or the last rate.
    /// The weight of the samples in the integral, or the time between the two in the rate.
    RunningSum duration = {};
  };

  bool started = false;
  double first_time = 0;
  double time = 0;                        ///< Of the last sample.
  std::optional<std::int64_t> step = {};  ///< Likewise. The first release did not save it.
  std::vector<Entry> entries = {};
  /// For each entry, 1 if the result of the last advance() has a value, and else 0. It is not
  /// saved.
  std::vector<double> result_has_value = {};

  /// Fills in the node's values at `now`. `condition` says where the operand has a value: entry by
  /// entry, in one number for all entries or, if it always has, in none.
  void advance(const Node& node, const Instant& now, std::span<const double> operand,
               std::span<const double> condition, std::span<double> result, Keep keep);
};

}  // namespace onepass::detail
