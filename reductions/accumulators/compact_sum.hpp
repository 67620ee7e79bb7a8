#pragma once
// Partial results of sums on a GPU, in 48 bytes for each entry instead of Sum's 904. Their commits
// are slow where many meet on one entry, which in a large map they seldom do.
//
// A sum needs only its three highest bins, so bin g of the exponent grid lies in place g % 3. Each
// half of it is a word whose lowest bits hold g. A higher bin replaces the one in its place, and a
// lower bin is dropped. So the order of the commits changes nothing.

#include "reductions/accumulators/contract.hpp"
#include "reductions/accumulators/sum.hpp"

namespace onepass::detail::accumulators {

constexpr int compact_sum_words = 2 * window_bins;

#ifdef __CUDACC_RTC__

/// A Sum or a FastSum with such partial results.
template <class Kind>
struct Compact : Kind {
  ONEPASS_INLINE static void commit(const BinnedSum& sum, const Partials& partials, Word item) {
    const int top = sum.window() + 2;
    Bits halves[compact_sum_words];
    Bits seen[compact_sum_words];
    const auto place = [&](int i) { return half_of(partials, item, top - i / 2, i % 2); };
    // Most words are still empty, so all are first tried as such, with the operations in flight
    // together. The top bin's lower half marks the window, so it goes even if it is 0.
#pragma unroll
    for (int i = 0; i < compact_sum_words; ++i) {
      const Word bin = sum.bin(i / 2);
      halves[i] = static_cast<Bits>(i % 2 == 0 ? bin & low_half : bin >> 32) << tag_bits;
      seen[i] = i == 0 || halves[i] != 0 ? atomicCAS(place(i), 0, halves[i] | (top - i / 2)) : 0;
    }
#pragma unroll
    for (int i = 0; i < compact_sum_words; ++i) {
      if (seen[i] != 0) add_to_used(place(i), seen[i], top - i / 2, halves[i]);
    }
  }

  /// Neighbouring threads write neighbouring words, since the record may be in host memory.
  ONEPASS_INLINE static void finalize(const Partials& partials, Word* record) {
    for (Word word = partials.first * sum_words + threadIdx.x; word < partials.end * sum_words;
         word += tuning::block_threads) {
      const Word item = word / sum_words;
      const int half = static_cast<int>(word - item * sum_words) - 1;
      int top = 2;
#pragma unroll
      for (int bin = 0; bin < window_bins; ++bin)
        top = max(top, tag_of(__ldcg(half_of(partials, item, bin, 0))));
      const int bin = top - max(half, 0) / 2;
      const Bits held = __ldcg(half_of(partials, item, bin, max(half, 0) % 2));
      record[word] = half < 0              ? top - 2
                     : tag_of(held) == bin ? static_cast<Word>(held) >> tag_bits
                                           : 0;
    }
    __syncthreads();
    for (Word item = partials.first + threadIdx.x; item < partials.end;
         item += tuning::block_threads) {
      for (int i = 0; i < compact_sum_words; ++i) partials.words[i * partials.items + item] = 0;
    }
  }

 private:
  static constexpr unsigned tag_bits = 6;
  static_assert(grid_bins <= 1 << tag_bits);

  ONEPASS_INLINE static int tag_of(Bits word) { return static_cast<int>(word % (1U << tag_bits)); }

  ONEPASS_INLINE static Bits* half_of(const Partials& partials, Word item, int bin, int upper) {
    return partials.words + (2 * (bin % window_bins) + upper) * partials.items + item;
  }

  ONEPASS_INLINE static void add_to_used(Bits* word, Bits seen, int bin, Bits half) {
    while (tag_of(seen) <= bin) {
      const Bits expected = seen;
      seen = atomicCAS(word, expected, (tag_of(expected) == bin ? expected : Bits(bin)) + half);
      if (seen == expected) return;
    }
  }
};

#endif

}  // namespace onepass::detail::accumulators
