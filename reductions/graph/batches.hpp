#pragma once
// The standard error of a time mean, by blocking (Flyvbjerg and Petersen). The steps are cut into
// batches, and the means of batches that are long enough are independent. So their scatter tells
// how far the mean of them all may be off.
//
// For a result, the host and the GPU both run this on doubles, to the same bits. For a field it
// runs once on the graph's quantities, and so writes the formulas for a cell. That is why it
// chooses with select() and not with branches.

#include "reductions/base/portable.hpp"

// Unrolled, these loops would make the kernel that evaluates all formulas spill registers.
#ifdef __CUDACC_RTC__
#define ONEPASS_ROLLED _Pragma("unroll 1")
#else
#define ONEPASS_ROLLED
#endif

namespace onepass::detail {

// quantity.hpp has these four for quantities.
ONEPASS_INLINE double select(bool test, double yes, double no) { return test ? yes : no; }
ONEPASS_INLINE bool is_known_to_fail(bool test) { return !test; }
ONEPASS_INLINE double rounded_up(double value) { return ::ceil(value); }
ONEPASS_INLINE double two_to_the(double power) {
  return static_cast<double>(Word{1} << static_cast<int>(power));
}

/// Consecutive steps of one entry.
template <class Number>
struct BatchOf {
  Number sum = {};  ///< Of each value times its weight.
  Number weight = {};

  /// Takes in another batch. Returns the weighted squares of their means' distances from the joint
  /// mean.
  ONEPASS_INLINE Number join(const BatchOf& other) {
    const BatchOf own = *this;
    *this = {own.sum + other.sum, own.weight + other.weight};
    const Number distance = own.sum / own.weight - other.sum / other.weight;
    return select(own.weight == 0.0 || other.weight == 0.0, 0.0,
                  distance * distance * (own.weight / weight * other.weight));
  }

  template <class Test>
  ONEPASS_INLINE void replace_if(Test test, const BatchOf& other) {
    *this = {select(test, other.sum, sum), select(test, other.weight, weight)};
  }

  template <class Test>
  ONEPASS_INLINE void clear_if(Test test) {
    *this = {select(test, 0.0, sum), select(test, 0.0, weight)};
  }
};

/// All the steps of one entry, in a fixed size. The batches of level k + 1 are pairs of those of
/// level k. When level 0 reaches 512 batches, it is dropped, and the others move down.
///
/// Saved states hold these numbers in this order.
template <class Number>
struct BatchesOf {
  using Batch = BatchOf<Number>;

  static constexpr int levels = 9;
  static constexpr double most = 1 << levels;
  /// With fewer batches, a level cannot tell whether they are independent.
  static constexpr double fewest = 32;

  Number doublings = {};  ///< A batch of level 0 has 2 to this power steps.
  Number finished = {};   ///< How many of those there are.
  Number steps_in_open = {};
  Batch open = {};              ///< The one that is being filled.
  Batch unpaired[levels] = {};  ///< A level's last batch, while it waits for the next.
  Number scatter[levels] = {};  ///< The sum of what join() returned for a level's pairs.

  ONEPASS_INLINE void add(const Batch& step) {
    const auto counts = step.weight != 0.0;
    open.replace_if(counts, {open.sum + step.sum, open.weight + step.weight});
    steps_in_open = steps_in_open + select(counts, 1.0, 0.0);
    const auto closes = counts && steps_in_open >= two_to_the(doublings);
    if (is_known_to_fail(closes)) return;
    Batch carried = open;
    open.clear_if(closes);
    steps_in_open = select(closes, 0.0, steps_in_open);
    auto arrives = closes;
    ONEPASS_ROLLED
    for (int level = 0; level < levels && !is_known_to_fail(arrives); ++level) {
      const auto joins = arrives && unpaired[level].weight != 0.0;
      scatter[level] = scatter[level] + select(joins, carried.join(unpaired[level]), 0.0);
      unpaired[level].replace_if(arrives, carried);
      if (level + 1 < levels) unpaired[level].clear_if(joins);
      arrives = joins;
    }
    finished = finished + select(closes, 1.0, 0.0);
    const auto drops = finished >= most;
    if (is_known_to_fail(drops)) return;
    ONEPASS_ROLLED
    for (int level = 0; level < levels - 1; ++level)
      scatter[level] = select(drops, scatter[level + 1], scatter[level]);
    scatter[levels - 1] = select(drops, 0.0, scatter[levels - 1]);
    finished = select(drops, finished / 2.0, finished);
    doublings = doublings + select(drops, 1.0, 0.0);
  }

  /// The square of the error with one more step, or -1 if the steps are too few to tell. It has
  /// the same bits as after add(step) with an empty step.
  [[nodiscard]] ONEPASS_INLINE Number squared_error(const Batch& step) const {
    Batch all{open.sum + step.sum, open.weight + step.weight};
    const Number count = finished + select(all.weight != 0.0, 1.0, 0.0);
    // The weighted squares of the distances of each level's means from the mean of all.
    Number squares[levels];
    ONEPASS_ROLLED
    for (int level = 0; level < levels; ++level)
      squares[level] = scatter[level] + all.join(unpaired[level]);
    ONEPASS_ROLLED
    for (int level = levels - 1; level > 0; --level)
      squares[level - 1] = squares[level - 1] + squares[level];

    // The estimate is from the level above the last one whose neighbouring batches are correlated.
    Number estimate = count * 0.0;
    Number earlier = estimate;
    auto is_settled = count < 0.0;
    auto needs_longer = !is_settled;
    ONEPASS_ROLLED
    for (int level = 0; level < levels - 1; ++level) {
      const Number batches = rounded_up(count / two_to_the(level));
      const auto tells = batches >= fewest && batches != most;
      if (is_known_to_fail(tells)) continue;
      const Number pairs = rounded_up(batches / 2.0);
      const Number variance = squares[level] / (batches - 1.0);
      const Number covariance = squares[level + 1] / (pairs - 1.0) - variance;
      const Number correlation = select(covariance > 0.0, covariance / variance, 0.0);
      estimate = select(tells && needs_longer, variance * (1.0 + 2.0 * correlation), estimate);
      // Independent batches show a correlation of about 1/sqrt(pairs) by chance.
      const auto correlated = correlation > 0.5 || correlation * correlation * pairs > 2.5 * 2.5;
      needs_longer = (tells && correlated) || (!tells && needs_longer);
      // Correlated ones may also look independent by chance, but seldom on two levels in a row.
      is_settled = is_settled || (tells && !correlated && earlier < 0.7);
      earlier = select(tells, correlation, earlier);
    }
    return select(is_settled, estimate / all.weight, -1.0);
  }
};

using Batch = BatchOf<double>;
using Batches = BatchesOf<double>;

}  // namespace onepass::detail
