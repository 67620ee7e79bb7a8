#pragma once

#include "reductions/accumulators/sum.hpp"

namespace onepass::detail::accumulators {

/// A reproducible sum over rows that come in no order, with more entries than a GPU's shared memory
/// holds. Most terms then go to global memory one by one, and the L2 cache sets the pace. It adds
/// to the words of a sector at once, if they come in one instruction. So an item's neighbouring
/// bins share a sector, and three lanes add one term's three slices together.
struct CrowdedSum : Sum {
  static constexpr int sector_words = 4;
  /// Bin g of the exponent grid has the place g + lead. A term from 2^-16 to 2^64 then needs only
  /// one sector.
  static constexpr int lead = 3;
  static constexpr int sectors = (grid_bins + lead + sector_words - 1) / sector_words;

  ONEPASS_INLINE static Word partial_words(Word items, Word /*tasks*/) {
    return items * (1 + 2 * sectors * sector_words) + sector_words;
  }

#ifdef __CUDACC_RTC__
  ONEPASS_INLINE static Bits* half_of(const Partials& partials, Word item, unsigned bin,
                                      int upper) {
    constexpr Bits bytes = sector_words * sizeof(Bits);
    const auto after_windows = reinterpret_cast<Bits>(partials.words + partials.items);
    Bits* first = partials.words + partials.items + (-after_windows % bytes) / sizeof(Bits);
    const unsigned place = bin + lead;
    const int sector = place / sector_words * 2 + upper;
    return first + (sector * partials.items + item) * sector_words + place % sector_words;
  }

  /// A slot that changes hands costs a commit, and pays only if its entry comes often. The sign of
  /// that is a neighbouring lane with the same entry. An absent lane gives any value, which is
  /// harmless.
  ONEPASS_INLINE static bool deserves_a_slot(int entry) {
    return __shfl_xor_sync(__activemask(), entry, 1) == entry;
  }

  /// The lanes that have come here together form teams of three. In round r, a team commits the sum
  /// of its member r, one bin each. A lane that is left over commits its own bin r.
  ONEPASS_INLINE static void commit_slot(const Total& sum, const Partials& partials, Word item) {
    const unsigned lanes = __activemask();
    const int lane = lane_number();
    const auto below = [&](int end) { return lanes & ((1U << end) - 1); };
    const int seat = __popc(below(lane)) % window_bins;
    int leader = lane;
#pragma unroll
    for (int i = 1; i < window_bins; ++i) leader = i <= seat ? 31 - __clz(below(leader)) : leader;
    unsigned team = lanes - below(leader);
    const bool alone = __popc(team) < window_bins;

    struct {
      int item, window, bin;
      Word slice;
      Bits before;
    } rounds[window_bins];
    const auto half = [&](const auto& round, int upper) {
      return half_of(partials, round.item, round.window + 2 - round.bin, upper);
    };
#pragma unroll
    for (int r = 0; r < window_bins; ++r, team &= team - 1) {
      const int member = alone ? lane : __ffs(team) - 1;
      const auto its = [&](auto value) { return __shfl_sync(lanes, value, member); };
      const Word slices[] = {its(sum.bin(0)), its(sum.bin(1)), its(sum.bin(2))};
      const int bin = alone ? r : seat;
      auto& round = rounds[r] = {its(static_cast<int>(item)), its(sum.window()), bin,
                                 bin == 0   ? slices[0]
                                 : bin == 1 ? slices[1]
                                            : slices[2]};
      round.before = round.slice != 0 ? atomicAdd(half(round, 0), Bits(round.slice)) : bin;
    }
#pragma unroll
    for (const auto& round : rounds) {
      if (round.slice != 0) carry(round.before, round.slice, half(round, 0), half(round, 1));
      // As in Sum, the window is marked by the first to touch a word, or if the top bin is 0.
      if (round.before == 0) atomicOr(partials.words + round.item, Bits{1} << round.window);
    }
  }

  ONEPASS_INLINE static void commit(const Total& sum, const Partials& partials, Word item) {
    commit_slot(sum, partials, item);
  }

  ONEPASS_INLINE static void finalize(const Partials& partials, Word* record, bool many) {
    Sum::finalize<CrowdedSum>(partials, record, many);
  }
#endif
};

}  // namespace onepass::detail::accumulators
