#pragma once
// The standard error of a time mean, by blocking (Flyvbjerg and Petersen). The steps are cut into
// batches, and the means of batches that are long enough are independent. So their scatter tells
// how far the mean of them all may be off. The host and the GPU both run this, to the same bits.

#include "reductions/base/portable.hpp"

// Unrolled, these loops would make the kernel that evaluates all formulas spill registers.
#ifdef __CUDACC_RTC__
#define ONEPASS_ROLLED _Pragma("unroll 1")
#else
#define ONEPASS_ROLLED
#endif

namespace onepass::detail {

/// Consecutive steps of one entry.
struct Batch {
  double sum = 0;  ///< Of each value times its weight.
  double weight = 0;

  /// Takes in another batch. Returns the weighted squares of their means' distances from the joint
  /// mean.
  ONEPASS_INLINE double join(const Batch& other) {
    const Batch own = *this;
    *this = {own.sum + other.sum, own.weight + other.weight};
    if (own.weight == 0 || other.weight == 0) return 0;
    const double distance = own.sum / own.weight - other.sum / other.weight;
    return distance * distance * (own.weight / weight * other.weight);
  }
};

/// All the steps of one entry, in a fixed size. The batches of level k + 1 are pairs of those of
/// level k. When level 0 reaches 512 batches, it is dropped, and the others move down.
///
/// Saved states hold these numbers in this order.
struct Batches {
  static constexpr int levels = 9;
  static constexpr int most = 1 << levels;
  /// With fewer batches, a level cannot tell whether they are independent.
  static constexpr int fewest = 32;

  double doublings = 0;  ///< A batch of level 0 has 2 to this power steps.
  double finished = 0;   ///< How many of those there are.
  double steps_in_open = 0;
  Batch open = {};              ///< The one that is being filled.
  Batch unpaired[levels] = {};  ///< A level's last batch, while it waits for the next.
  double scatter[levels] = {};  ///< The sum of what join() returned for a level's pairs.

  ONEPASS_INLINE void add(const Batch& step) {
    if (step.weight == 0) return;
    open = {open.sum + step.sum, open.weight + step.weight};
    if (++steps_in_open < static_cast<double>(Word{1} << static_cast<int>(doublings))) return;
    Batch carried = open;
    open = {};
    steps_in_open = 0;
    int level = 0;
    ONEPASS_ROLLED
    for (; level < levels && unpaired[level].weight != 0; ++level) {
      scatter[level] += carried.join(unpaired[level]);
      unpaired[level] = {};
    }
    if (++finished == most) {
      ONEPASS_ROLLED
      for (level = 0; level < levels - 1; ++level) scatter[level] = scatter[level + 1];
      scatter[level] = 0;
      finished /= 2;
      ++doublings;
    }
    unpaired[level] = carried;
  }

  /// The square of the error with one more step, or -1 if the steps are too few to tell. It has
  /// the same bits as after add(step) with an empty step.
  [[nodiscard]] ONEPASS_INLINE double squared_error(const Batch& step) const {
    Batch all{open.sum + step.sum, open.weight + step.weight};
    const int count = static_cast<int>(finished) + (all.weight != 0 ? 1 : 0);
    // The weighted squares of the distances of each level's means from the mean of all.
    double squares[levels];
    ONEPASS_ROLLED
    for (int level = 0; level < levels; ++level)
      squares[level] = scatter[level] + all.join(unpaired[level]);
    ONEPASS_ROLLED
    for (int level = levels - 1; level > 0; --level) squares[level - 1] += squares[level];

    // The estimate is from the level above the last one whose neighbouring batches are correlated.
    double estimate = 0;
    bool is_settled = false;
    bool needs_longer = true;
    double earlier = 0;
    ONEPASS_ROLLED
    for (int level = 0; level < levels - 1; ++level) {
      const int batches = (count + (1 << level) - 1) >> level;
      if (batches < fewest || batches == most) continue;
      const int pairs = (batches + 1) / 2;
      const double variance = squares[level] / (batches - 1);
      const double covariance = squares[level + 1] / (pairs - 1) - variance;
      const double correlation = covariance > 0 ? covariance / variance : 0;
      if (needs_longer) estimate = variance * (1 + 2 * correlation);
      // Independent batches show a correlation of about 1/sqrt(pairs) by chance.
      needs_longer = correlation > 0.5 || correlation * correlation * pairs > 2.5 * 2.5;
      // Correlated ones may also look independent by chance, but seldom on two levels in a row.
      is_settled |= !needs_longer && earlier < 0.7;
      earlier = correlation;
    }
    return is_settled ? estimate / all.weight : -1;
  }
};

}  // namespace onepass::detail
