#pragma once

#include "reductions/accumulators/least.hpp"

namespace onepass::detail::accumulators {

/// The least value, and the lowest-numbered cell that holds it. It takes a mask, and no keys.
struct LeastCell {
  static constexpr const char* noun = "located extreme";
  static constexpr int words = 2, registers = 6, together = 1, slot_bytes = 0;
  static constexpr Absorbs absorbs = Absorbs::nothing;
  static constexpr bool overlaps = false, graded = false;

  struct Total {
    Bits rank = 0;
    Word cell = 0;

    ONEPASS_INLINE void merge(const Total& other) {
      if (other.rank > rank || (other.rank == rank && other.cell < cell)) *this = other;
    }
    ONEPASS_INLINE void pack(Word* item) const {
      item[0] = static_cast<Word>(rank);
      item[1] = cell;
    }
#ifdef __CUDACC_RTC__
    ONEPASS_INLINE void merge_over_warp() {
      const auto best =
          warp_all_reduce(Indexed<Bits, Word>{rank, cell}, ops::ArgMax{}, tuning::warp_threads);
      *this = {best.value, best.index};
    }
#endif
  };

  ONEPASS_INLINE static void merge(Word* into, const Word* from) {
    Total best{static_cast<Bits>(into[0]), into[1]};
    best.merge({static_cast<Bits>(from[0]), from[1]});
    best.pack(into);
  }
  /// The value, or if `wants_cell` holds the cell, which is -1 if there is none.
  ONEPASS_INLINE static double value(const Word* item, double wants_cell) {
    if (!holds(wants_cell)) return Least::value_of(item[0]);
    return item[0] == 0 ? -1 : static_cast<double>(item[1]);
  }
  /// Not every GPU has a 16-byte atomic, so each thread block writes its own partial result.
  ONEPASS_INLINE static Word partial_words(Word items, Word tasks) { return words * items * tasks; }

#ifndef __CUDACC_RTC__
  ONEPASS_INLINE static void add(Word* item, const Cells& cells) {
    Total best{static_cast<Bits>(item[0]), item[1]};
    // A tie may have a lower number, so the value to undercut is the next above the best.
    if (!Least::may_undercut(cells, Least::value_of(best.rank - 1))) return;
    const Bits highest = Least::highest_rank(cells);
    if (highest < best.rank) return;
    // Without a mask, no other value can win.
    const double bound = Least::value_of(cells.second == nullptr ? highest : best.rank);
    for (int row = 0, at = 0; at < cells.count; ++row) {
      for (int i = 0; i < cells.length; ++i, ++at) {
        if (cells.values[at] > bound || (cells.second != nullptr && !holds(cells.second[at])))
          continue;
        best.merge({Least::rank_of(cells.values[at]),
                    cells.first + row * cells.row_stride + i * cells.stride});
      }
    }
    best.pack(item);
  }
#else
  struct Thread {
    double least = infinity();
    Word cell = -1;

    ONEPASS_INLINE Total total() const { return {cell < 0 ? 0 : Least::rank_of(least), cell}; }
  };

  ONEPASS_INLINE static void add(Thread* at, const double (&values)[1], auto number) {
    if (values[0] > at->least) return;
    Total best = at->total();
    best.merge({Least::rank_of(values[0]), number()});
    *at = {Least::value_of(best.rank), best.cell};
  }
  ONEPASS_INLINE static void commit(Total total, const Partials& partials, Word item) {
    total.pack(reinterpret_cast<Word*>(partials.words) +
               words * (item * partials.tasks + partials.task));
  }
  ONEPASS_INLINE static void finalize(const Partials& partials, Word* record, bool /*many*/) {
    using Best = Indexed<Bits, Word>;
    using Block = BlockAllReduce<tuning::block_threads, Best>;
    __shared__ Block::Scratch scratch;
    Block block(scratch);
    for (Word item = partials.first; item < partials.end; ++item) {
      const auto* totals =
          reinterpret_cast<const longlong2*>(partials.words) + item * partials.tasks;
      Total least;
#pragma unroll 4
      for (int task = threadIdx.x; task < partials.tasks; task += tuning::block_threads) {
        const longlong2 total = __ldcg(totals + task);
        least.merge({static_cast<Bits>(total.x), total.y});
      }
      const Best best = block.reduce(Best{least.rank, least.cell}, ops::ArgMax{});
      if (threadIdx.x == 0) Total{best.value, best.index}.pack(record + words * item);
    }
  }
#endif
};

}  // namespace onepass::detail::accumulators
