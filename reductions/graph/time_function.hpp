#pragma once
// How a time function, such as rate or time_mean, takes one more sample, entry by entry. The host
// and the GPU both run this, to the same bits.

#include "reductions/base/portable.hpp"
#include "reductions/graph/batches.hpp"

namespace onepass::detail {

struct TimeFunction {
  /// The last two are no functions of the language. Their operand is a time function, and they say
  /// whether it has a value, and over how long a time its samples had values.
  enum class Kind : unsigned char {
    rate,
    mean,
    integral,
    minimum,
    maximum,
    variance,
    error,
    has_value,
    duration
  };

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

/// A truth value that is held as the double 0 or 1.
class Flag {
 public:
  ONEPASS_INLINE Flag(bool is_set) : number_(is_set ? 1 : 0) {}
  ONEPASS_INLINE operator bool() const { return number_ != 0; }

 private:
  double number_;
};

/// What a time function remembers of one entry of its operand. Saved states hold these numbers in
/// this order.
struct HistoryEntry {
  using Kind = TimeFunction::Kind;

  /// Whether `value` is set. A rate keeps the last sample that had one, and the other functions
  /// keep the last sample.
  Flag has_value = false;
  double value = 0;
  /// | Of a             | It is                                                                |
  /// | rate             | The time of `value`                                                  |
  /// | minimum, maximum | The least of the values, or of their negatives                       |
  /// | variance         | The weighted squares of the distances from the mean                  |
  /// | error            | The first value. The batches hold distances from it, to keep digits. |
  double extra = 0;
  /// The integral since the first sample. A rate has the last rate here, and a variance the mean.
  RunningSum total = {};
  /// The weight of the samples in the integral, or the time between the two in the rate.
  RunningSum duration = {};

  /// The entry of a function that starts with this sample.
  ONEPASS_INLINE static HistoryEntry starting(Kind kind, bool has_value, double value,
                                              double time) {
    if (kind != Kind::minimum && kind != Kind::maximum)
      return {has_value, value, kind == Kind::rate ? time : 0};
    return {has_value, value, !has_value ? infinity() : kind == Kind::minimum ? value : -value};
  }

  /// The backward difference from the last sample that had a value.
  ONEPASS_INLINE void take_difference(const HistoryEntry& sample) {
    const double elapsed = has_value && sample.has_value ? sample.extra - extra : 0;
    if (sample.has_value) {
      const double rate = elapsed == 0 ? 0 : (sample.value - value) / elapsed;
      *this = {true, sample.value, sample.extra, {canonical(rate)}};
    }
    duration = {elapsed};
  }

  /// The step since the last sample is shared between its two ends, by the trapezoid rule. An end
  /// with no value is left out with its share. A window's value holds for all of `elapsed`.
  /// For an error, it returns that step.
  ONEPASS_INLINE Batch integrate(Kind kind, const HistoryEntry& sample, double elapsed,
                                 bool is_window) {
    Batch step;
    if (has_value && !is_window) add(kind, value, 0.5 * elapsed, step);
    if (sample.has_value) add(kind, sample.value, is_window ? elapsed : 0.5 * elapsed, step);
    if (kind == Kind::minimum || kind == Kind::maximum) extra = lesser(extra, sample.extra);
    has_value = sample.has_value;
    value = sample.value;
    return step;
  }

  ONEPASS_INLINE void add(Kind kind, double term, double weight, Batch& step) {
    const double before = duration.rounded;
    if (kind != Kind::variance) total.add_product(term, weight);
    duration.add_product(1, weight);
    if (kind == Kind::variance) {
      // West's update, which takes no difference of large squares.
      const double distance = (term - total.rounded) - total.error;
      const double share = weight == 0 ? 0 : weight / duration.rounded;
      total.add_product(distance, share);
      extra = canonical(extra + distance * (share * before) * distance);
    } else if (kind == Kind::error) {
      if (before == 0) extra = term;
      step = {step.sum + (term - extra) * weight, step.weight + weight};
    }
  }
};

/// What one sample does to every entry of one time function.
struct TimeStep {
  using Kind = TimeFunction::Kind;

  Kind kind = Kind::rate;
  HistoryEntry* entries = nullptr;
  Batches* batches = nullptr;  ///< Only an error has them, one for each entry.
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
    if (is_early) return no_value(i);
    const double given = has_condition ? condition : 1;
    // Only a NaN is left out, since an expression may have replaced a missing value.
    const bool counts = !is_nan(operand) || (over_windows ? given >= 0 : holds(given));
    const HistoryEntry sample = HistoryEntry::starting(kind, counts, operand, time);
    HistoryEntry entry = has_entries ? entries[i] : sample;
    Batch step;
    if (has_entries && !is_repeated) {
      const bool is_shorter = over_windows && given >= 0 && given < elapsed;
      if (kind == Kind::rate) {
        entry.take_difference(sample);
      } else {
        step = entry.integrate(kind, sample, is_shorter ? given : elapsed, over_windows);
      }
    }
    if (is_kept) entries[i] = restarts ? sample : entry;

    durations[i] = entry.duration.rounded;
    const bool has_lasted = entry.duration.rounded != 0;
    const bool starts_here = is_first && counts;
    switch (kind) {
      case Kind::mean:
        if (starts_here) return operand;
        return has_lasted ? canonical(entry.total.divided_by(entry.duration)) : no_value(i);
      case Kind::minimum:
      case Kind::maximum:
        if (!has_lasted && !counts) return no_value(i);
        return canonical(kind == Kind::minimum ? entry.extra : -entry.extra);
      case Kind::variance:
        if (starts_here) return canonical(::fabs(operand) * 0);
        return has_lasted ? canonical(entry.extra / entry.duration.rounded) : no_value(i);
      case Kind::error:
        return advance_batches(i, step, entry.total.rounded);
      default:
        return has_lasted || kind == Kind::integral ? canonical(entry.total.rounded) : no_value(i);
    }
  }

  [[nodiscard]] ONEPASS_INLINE double no_value(Word i) const {
    durations[i] = -1;
    return not_a_number();
  }

  [[nodiscard]] ONEPASS_INLINE double advance_batches(Word i, const Batch& step,
                                                      double integral) const {
    const double square = batches[i].squared_error(step);
    if (is_kept && restarts) batches[i] = Batches{};
    if (is_kept && !restarts) batches[i].add(step);
    if (is_nan(integral)) return not_a_number();
    return square < 0 ? no_value(i) : canonical(::sqrt(square));
  }
};

}  // namespace onepass::detail
