#pragma once
// How rate, time_mean and time_integral take one more sample, entry by entry. The host and the GPU
// both run this, to the same bits.

#include "reductions/base/portable.hpp"

namespace onepass::detail {

struct TimeFunction {
  /// The last two are no functions of the language. Their operand is a time function, and they say
  /// whether it has a value, and over how long a time its samples had values.
  enum class Kind : unsigned char { rate, mean, integral, has_value, duration };

  Kind kind = Kind::rate;
  bool resets = false;  ///< It starts anew after each row.
  /// Its operand is computed from a function that resets, and so is finished only in a row.
  bool over_windows = false;
  /// The definition that it stands in. Those of different definitions are never merged, so each may
  /// belong to another output.
  int owner = 0;
  double from = 0;  ///< The time at which it starts.
};

/// A running sum that carries its own rounding error, and so does not drift.
struct RunningSum {
  double rounded = 0;
  double error = 0;

  ONEPASS_INLINE void add_product(double a, double b) {
    const double product = a * b;
    const double sum = rounded + product;
    if (!(::fabs(sum) < infinity())) {
      *this = {canonical(sum)};
      return;
    }
    // Knuth's two-sum gives what the addition lost, and the fused operation what the product lost.
    const double added = sum - rounded;
    const double lost = (rounded - (sum - added)) + (product - added);
    const double rest = lost + ::fma(a, b, -product) + error;
    rounded = sum + rest;
    error = rest - (rounded - sum);
  }

  [[nodiscard]] ONEPASS_INLINE double divided_by(const RunningSum& divisor) const {
    const double quotient = rounded / divisor.rounded;
    if (!(::fabs(quotient) < infinity())) return quotient;
    const double remainder =
        ::fma(-quotient, divisor.rounded, rounded) + (error - quotient * divisor.error);
    return quotient + remainder / divisor.rounded;
  }
};

/// What a time function remembers of one entry of its operand.
struct HistoryEntry {
  /// Whether `value` is set. A mean or integral keeps the last sample's, and a rate keeps that of
  /// the last sample that had one.
  bool has_value = false;
  double value = 0;
  double time = 0;        ///< Of `value`.
  RunningSum total = {};  ///< The integral since the first sample, or the last rate.
  /// The weight of the samples in the integral, or the time between the two in the rate.
  RunningSum duration = {};

  /// The backward difference from the last sample that had a value.
  ONEPASS_INLINE void take_difference(const HistoryEntry& sample) {
    const double elapsed = has_value && sample.has_value ? sample.time - time : 0;
    if (sample.has_value) {
      const double rate = elapsed == 0 ? 0 : (sample.value - value) / elapsed;
      *this = {true, sample.value, sample.time, {canonical(rate)}};
    }
    duration = {elapsed};
  }

  /// The step since the last sample is shared between its two ends, by the trapezoid rule. An end
  /// with no value is left out with its share. A window's value holds for all of `elapsed`.
  ONEPASS_INLINE void integrate(const HistoryEntry& sample, double elapsed, bool is_window) {
    if (has_value && !is_window) add(value, 0.5 * elapsed);
    if (sample.has_value) add(sample.value, is_window ? elapsed : 0.5 * elapsed);
    *this = {sample.has_value, sample.value, sample.time, total, duration};
  }

  ONEPASS_INLINE void add(double term, double weight) {
    total.add_product(term, weight);
    duration.add_product(1, weight);
  }
};

/// What one sample does to every entry of one time function.
struct TimeStep {
  using Kind = TimeFunction::Kind;

  Kind kind = Kind::rate;
  HistoryEntry* entries = nullptr;
  /// For each entry, the duration behind its newest value, or -1 if it has none.
  double* durations = nullptr;
  bool over_windows = false;
  bool has_condition = false;
  bool is_early = false;     ///< The function has not reached the time at which it starts.
  bool has_entries = false;  ///< An earlier sample has set the entries.
  bool is_repeated = false;  ///< The entries have seen this very sample.
  bool is_first = false;
  bool is_kept = false;  ///< Otherwise the entries stay as they are.
  bool restarts = false;
  double time = 0;
  double elapsed = 0;

  /// Advances entry i, and returns its value. `condition` says whether the operand has a value. For
  /// a function of windows, it is the window's length instead, or -1 if there is no value.
  [[nodiscard]] ONEPASS_INLINE double advance(Word i, double operand, double condition) const {
    if (kind == Kind::duration) return durations[i];
    if (kind == Kind::has_value) return durations[i] >= 0 ? 1 : 0;
    if (is_early) {
      durations[i] = -1;
      return not_a_number();
    }
    const double given = has_condition ? condition : 1;
    // Only a NaN is left out, since an expression may have replaced a missing value.
    const bool counts = !is_nan(operand) || (over_windows ? given >= 0 : holds(given));
    const HistoryEntry sample{counts, operand, time};
    HistoryEntry entry = has_entries ? entries[i] : sample;
    if (has_entries && !is_repeated) {
      const bool is_shorter = over_windows && given >= 0 && given < elapsed;
      kind == Kind::rate ? entry.take_difference(sample)
                         : entry.integrate(sample, is_shorter ? given : elapsed, over_windows);
    }
    if (is_kept) entries[i] = restarts ? sample : entry;

    const bool starts_here = kind == Kind::mean && is_first && counts;
    const bool has_value = kind == Kind::integral || starts_here || entry.duration.rounded != 0;
    durations[i] = has_value ? entry.duration.rounded : -1;
    if (!has_value) return not_a_number();
    if (starts_here) return operand;
    return canonical(kind == Kind::mean ? entry.total.divided_by(entry.duration)
                                        : entry.total.rounded);
  }
};

}  // namespace onepass::detail
