#pragma once
// rate, time_mean and time_integral: functions of an output's samples.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "diagnostics/language/call.hpp"
#include "diagnostics/schedule/instant.hpp"

namespace onepass::detail {

/// Translates a call of a time function.
Translation time_function(Call& call, TimeFunction::Kind kind);

/// The time functions that these nodes are computed from, in rising order.
std::vector<NodeId> time_functions_in(const Graph& graph, std::vector<NodeId> roots);

/// What a step is to a time function's output. The history keeps only its samples and its rows.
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
  /// For each entry, the `duration` behind the result of the last advance(), or -1 if that has no
  /// value. It is not saved.
  std::vector<double> durations = {};

  /// Fills in the node's values at `now`. `condition` says where the operand has a value: entry by
  /// entry, in one number for all entries or, if it always has, in none. For a function of windows,
  /// it is their length instead, or -1 where there is no value.
  void advance(const Node& node, const Instant& now, std::span<const double> operand,
               std::span<const double> condition, std::span<double> result, Keep keep);
};

}  // namespace onepass::detail
